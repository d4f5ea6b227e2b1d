package alerts

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/sinks/analytics"
)

// These checks read the rollups, so their cost does not grow with the traffic.

// sourceRow is what a query says of a source: it selects the columns that its check needs.
type sourceRow struct {
	Source    string  `ch:"source"`
	Count     uint64  `ch:"n"`
	Total     uint64  `ch:"total"`
	P95       float64 `ch:"p95"`
	P95Before float64 `ch:"p95_before"`
}

// perSource runs a query, and asks fault about each row of a configured source. So traffic to unknown
// paths pages nobody.
func (in *checkInput) perSource(ctx context.Context, fault func(sourceRow) string, query string, args ...any) ([]finding, error) {
	var rows []sourceRow
	if err := in.db.Select(ctx, &rows, query, args...); err != nil {
		return nil, err
	}
	var found []finding
	for _, row := range rows {
		if _, configured := in.deadlines[row.Source]; !configured {
			continue
		}
		if summary := fault(row); summary != "" {
			found = append(found, finding{Subject: Subject{Source: row.Source}, summary: "source " + row.Source + ": " + summary})
		}
	}
	return found, nil
}

func ingressErrors(column, meaning string) func(context.Context, *checkInput) ([]finding, error) {
	return func(ctx context.Context, in *checkInput) ([]finding, error) {
		return in.perSource(ctx, func(row sourceRow) string {
			if !in.exceeds(Subject{Source: row.Source}, in.Rate, row.Count, row.Total, in.MinVolume) {
				return ""
			}
			return fmt.Sprintf("%d of %d requests in %s (%s) %s", row.Count, row.Total, shortDuration(in.Window), Rate(row.Count)/Rate(row.Total), meaning)
		}, "SELECT source, sum("+column+") AS n, sum(deliveries) AS total FROM deliveries_rollup WHERE minute >= ? GROUP BY source", in.since())
	}
}

// answerTimes has the verified requests since a time, and their p95.
const answerTimes = `SELECT source, toUInt64(sum(deliveries) - sum(rejected)) AS n, ifNotFinite(toFloat64(quantileBFloat16Merge(0.95)(answer_ms)), 0) AS p95
	FROM deliveries_rollup WHERE %s GROUP BY source`

var (
	answersInWindow = fmt.Sprintf(answerTimes, "minute >= $1")
	// Bounds on this expression let ClickHouse read a week from the rollup's projection.
	answersInWeek = fmt.Sprintf(answerTimes, "toStartOfHour(minute) >= $2 AND toStartOfHour(minute) < $3")
)

// slower reports whether a row's p95 is above a limit, with the same allowance as [checkInput.exceeds].
func (in *checkInput) slower(row sourceRow, limitMS float64) bool {
	if in.firing(Subject{Source: row.Source}) {
		return row.P95 > limitMS*0.8
	}
	return row.P95 > limitMS && int(row.Count) >= in.MinVolume
}

func answerSlow(ctx context.Context, in *checkInput) ([]finding, error) {
	return in.perSource(ctx, func(row sourceRow) string {
		deadline := in.deadlines[row.Source]
		if deadline == 0 || !in.slower(row, float64(deadline.Milliseconds())*float64(in.Rate)) {
			return ""
		}
		return fmt.Sprintf("the p95 answer time over %s is %.0f ms, and the provider gives up at %s: check Kafka's produce latency and the ingress's CPU", shortDuration(in.Window), row.P95, deadline)
	}, answersInWindow, in.since())
}

const (
	day  = 24 * time.Hour
	week = 7 * day
)

func answerCreep(ctx context.Context, in *checkInput) ([]finding, error) {
	return in.perSource(ctx, func(row sourceRow) string {
		if int(row.Total) < in.MinVolume || !in.slower(row, max(row.P95Before*in.Factor, float64(in.MinLatency.Milliseconds()))) {
			return ""
		}
		return fmt.Sprintf("the p95 answer time over %s is %.0f ms, up from %.0f ms in the past week: look for a deploy or a change of config", shortDuration(in.Window), row.P95, row.P95Before)
	}, "SELECT source, recent.n AS n, recent.p95 AS p95, past.n AS total, past.p95 AS p95_before FROM ("+answersInWindow+") AS recent JOIN ("+answersInWeek+") AS past USING source",
		in.since(), in.since().Add(-week), in.since().Truncate(time.Hour))
}

// sourceSilent expects what the same stretch had a week ago, so that nights and weekends page nobody.
// A younger source is compared with a day ago, and one younger still with the stretch before.
// A burst, such as a month's invoices or a load test, is not usual: each third of the stretch must have had a request.
func sourceSilent(ctx context.Context, in *checkInput) ([]finding, error) {
	since := in.since()
	heard := map[string]bool{}
	found, err := in.perSource(ctx, func(row sourceRow) string {
		heard[row.Source] = row.Count > 0
		if row.Count > 0 || int(row.Total) < in.MinVolume {
			return ""
		}
		return fmt.Sprintf("silent for %s, although it usually gets %d requests in that time: check the endpoint's DNS, certificate and load balancer, and whether the provider has disabled it", shortDuration(in.Window), row.Total)
	}, `WITH toUInt64(deliveries - rejected) AS verified, toInt64(minute) - toInt64(start) AS second, second >= 0 AND second < $5 AS usual
		SELECT source, sumIf(verified, minute >= $1) AS n,
			sumIf(verified, usual) * (uniqExactIf(intDiv(second * 3, $5), usual) >= least(3, intDiv($5, 60))) AS total
		FROM deliveries_rollup JOIN (
			SELECT source, multiIf(min(minute) <= $2, $2, min(minute) <= $3, $3, $4) AS start
			FROM deliveries_rollup WHERE minute >= $2 - INTERVAL 7 DAY AND deliveries > rejected GROUP BY source) AS starts USING source
		WHERE verified > 0 AND (minute >= $4 OR minute >= $3 AND minute < $3 + $5 OR minute >= $2 AND minute < $2 + $5) GROUP BY source`,
		since, since.Add(-week), since.Add(-day), since.Add(-in.Window), int(in.Window.Seconds()))
	// Only a request ends the alert: after a while, silence is what is usual.
	for source := range in.deadlines {
		subject := Subject{Source: source}
		if in.firing(subject) && !heard[source] && !slices.ContainsFunc(found, func(f finding) bool { return f.Subject == subject }) {
			found = append(found, finding{Subject: subject, summary: "source " + source + ": still silent: check the endpoint, and whether the provider has disabled it"})
		}
	}
	return found, err
}

// eventsRecovered leaves out blind runs, which write every event, missed or not.
func eventsRecovered(ctx context.Context, in *checkInput) ([]finding, error) {
	return in.perSource(ctx, func(row sourceRow) string {
		if row.Count == 0 || int(row.Count) < in.MinVolume && !in.firing(Subject{Source: row.Source}) {
			return ""
		}
		return fmt.Sprintf("the reconciler recovered %d events in %s whose webhooks had not arrived: see the provider's delivery log", row.Count, shortDuration(in.Window))
	}, "SELECT source, sum(recovered) AS n FROM reconcile_runs WHERE finished_at >= ? AND NOT blind GROUP BY source", in.since())
}

// processorFailures counts events, not calls, so that the retries of one bad payload count once. It
// makes one alert for a processor, however many of its types fail.
func processorFailures(ctx context.Context, in *checkInput) ([]finding, error) {
	var rows []struct {
		Processor string `ch:"processor"`
		Whole     bool   `ch:"whole"`
		Type      string `ch:"event_type"`
		Failing   uint64 `ch:"failing"`
		Total     uint64 `ch:"total"`
	}
	if err := in.db.Select(ctx, &rows, `
		SELECT processor, toBool(grouping(event_type)) AS whole, event_type,
			uniqCombined64Merge(failing_events) AS failing, failing + sum(succeeded_at_once) AS total
		FROM attempts_rollup WHERE minute >= ? GROUP BY GROUPING SETS ((processor), (processor, event_type))
		HAVING failing > 0 ORDER BY whole DESC, failing DESC, event_type`, in.since()); err != nil {
		return nil, err
	}
	const mostNamed = 4 // more would not fit a page's title
	faults, failingTypes := map[string][]string{}, map[string][]string{}
	for _, row := range rows {
		// A rare type would never reach the volume of the whole.
		rate, volume, what := in.TypeRate, in.MinFailures, fmt.Sprintf("%.100q events", row.Type)
		if row.Whole {
			rate, volume, what = in.Rate, in.MinVolume, "events"
		}
		if in.exceeds(Subject{Processor: row.Processor}, rate, row.Failing, row.Total, volume) && len(faults[row.Processor]) < mostNamed {
			faults[row.Processor] = append(faults[row.Processor], fmt.Sprintf("%d of %d %s (%s)", row.Failing, row.Total, what, Rate(row.Failing)/Rate(row.Total)))
			if !row.Whole {
				failingTypes[row.Processor] = append(failingTypes[row.Processor], row.Type)
			}
		}
	}
	var found []finding
	for processor, parts := range faults {
		calls := toFailedCalls
		if types := failingTypes[processor]; len(types) == 1 {
			calls.eventType = types[0]
		}
		summary := fmt.Sprintf("processor %s failed on %s in %s%s", processor, strings.Join(parts, ", "), shortDuration(in.Window), in.failingRoutes(processor))
		found = append(found, finding{Subject: Subject{Processor: processor}, summary: summary, link: &calls})
	}
	return found, nil
}

func analyticsGap(ctx context.Context, in *checkInput) ([]finding, error) {
	var lost, unreadable, replaced uint64
	err := in.db.QueryRow(ctx, "SELECT sumIf(records, kind = 'lost'), sumIf(records, kind = 'unreadable'), uniqExactIf(topic, kind = 'replaced') FROM sink_gaps WHERE at >= ?", in.since()).
		Scan(&lost, &unreadable, &replaced)
	if replaced > 0 {
		return []finding{{summary: fmt.Sprintf("%d of Kafka's topics were replaced, and ClickHouse lacks the records that the sink had not yet copied from them: "+
			"see the sink_gaps table, and docs/guides/losing-a-cluster.md if the cluster was lost", replaced)}}, err
	}
	if lost+unreadable == 0 {
		return nil, err
	}
	return []finding{{summary: fmt.Sprintf("ClickHouse lacks %d records that Kafka deleted before the sink stored them, and %d that were unreadable: counts for that time are too low, and handlers are not affected", lost, unreadable)}}, err
}

// check makes an alert of each row. The columns source, processor and key say what it is about, and
// the others go into its summary.
func (c Custom) check(ctx context.Context, in *checkInput) ([]finding, error) {
	result, err := analytics.Query(ctx, in.db, c.SQL, false)
	if err != nil {
		return nil, err
	}
	found := map[Subject]finding{}
	err = result.Each(func(row []*string) error {
		var subject Subject
		names := map[string]*string{"source": &subject.Source, "processor": &subject.Processor, "key": &subject.Key}
		var parts []string
		for i, value := range row {
			if value == nil {
				continue
			}
			name, text := result.Columns[i].Name, fmt.Sprintf("%.200s", *value)
			if field := names[name]; field != nil {
				*field = strings.ToValidUTF8(text, "?") // as it will read when it comes back from JSON
			}
			parts = append(parts, name+"="+text)
		}
		if _, repeated := found[subject]; repeated {
			return nil
		}
		f := finding{Subject: subject, summary: strings.TrimPrefix(c.Summary+": "+strings.Join(parts, ", "), ": ")}
		if subject.Source+subject.Processor != "" {
			f.link = &toEvents
		}
		found[subject] = f
		return nil
	})
	return slices.Collect(maps.Values(found)), err
}
