package analytics

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Load is the requests and calls in one step of a chart, or in the whole period.
type Load struct {
	At               time.Time `ch:"time" json:"at"`
	Deliveries       uint64    `ch:"n" json:"deliveries"`
	FailedDeliveries uint64    `ch:"bad" json:"failed_deliveries" doc:"Rejected, unavailable or hung up"`
	AnswerP95        *float64  `ch:"p95" json:"answer_p95_ms"`
	Calls            uint64    `ch:"-" json:"calls"`
	FailedCalls      uint64    `ch:"-" json:"failed_calls"`
	HandlerP95       *float64  `ch:"-" json:"handler_p95_ms"`
}

// TypeLoad is the calls of one processor for one type of event.
type TypeLoad struct {
	Processor   string   `ch:"processor" json:"processor"`
	Source      string   `ch:"current_source" json:"source"`
	EventType   string   `ch:"event_type" json:"event_type"`
	Calls       uint64   `ch:"calls" json:"calls"`
	FailedCalls uint64   `ch:"failed_calls" json:"failed_calls"`
	Dead        uint64   `ch:"dead" json:"dead"`
	HandlerP95  *float64 `ch:"p95" json:"handler_p95_ms"`
}

// SourceLoad is the requests to one source.
type SourceLoad struct {
	Source      string   `ch:"current_source" json:"source"`
	Deliveries  uint64   `ch:"deliveries" json:"deliveries"`
	Duplicates  uint64   `ch:"duplicates" json:"duplicates"`
	Rejected    uint64   `ch:"rejected" json:"rejected"`
	Unavailable uint64   `ch:"unavailable" json:"unavailable"`
	AnswerP95   *float64 `ch:"p95" json:"answer_p95_ms"`
}

// Traffic is a period's numbers.
type Traffic struct {
	Total        Load         `json:"total"`
	Steps        []Load       `json:"steps" doc:"Oldest first, with no gaps. The last is still filling"`
	Sources      []SourceLoad `json:"sources" doc:"Each under its current name. They add up to the total"`
	UnknownPaths uint64       `json:"unknown_paths" doc:"Requests to a path that no source has. Nothing else here counts them"`
	Types        []TypeLoad   `json:"types" doc:"The hundred with the most failed calls, and then the most calls"`
	MoreTypes    uint64       `json:"more_types" doc:"How many rows types leaves out"`
}

const mostTypes = 100

// maxRawRows is what a chart may read to be finer than the rollups' minute: about 30 ms of work.
const maxRawRows = 1_000_000

// Traffic sums up the time since a whole minute. A step below a minute becomes a minute if there is much traffic.
// A long period is read fastest from a multiple of five minutes until now, in steps that are such multiples too.
func (h History) Traffic(ctx context.Context, since, until time.Time, step time.Duration) (Traffic, error) {
	var t Traffic
	key, period, typesPeriod := "minute", minutes(since, until), minutes(since, until)
	fromWholeHour := since.Equal(since.Truncate(time.Hour))
	if step%(5*time.Minute) == 0 && since.Equal(since.Truncate(5*time.Minute)) {
		key = fiveMinutes
		if step%time.Hour == 0 && fromWholeHour {
			key = wholeHours
		}
		period = spans(key, since, until)
		if fromWholeHour {
			typesPeriod = spans(wholeHours, since, until)
		}
	}
	requests := joined(" ", sql(`sum(deliveries) AS n, sum(failed) AS bad, `+p95("answer_ms")+` FROM deliveries_rollup`), where(period, sql("source != ''")))
	calls := joined(" ", sql(`sum(calls) AS n, sum(failed_calls) AS bad, `+p95("handler_ms")+` FROM attempts_rollup`), where(period))
	if step < time.Minute {
		counted, err := selectAll[Load](ctx, h, sql("SELECT sum(counted) AS n FROM (SELECT deliveries AS counted FROM deliveries_rollup"), where(period),
			sql("UNION ALL SELECT calls FROM attempts_rollup"), where(period), sql(")"))
		if err != nil {
			return t, err
		}
		if counted[0].Deliveries > maxRawRows {
			step = time.Minute
		}
	}
	if step < time.Minute {
		// Each raw table's time column is aliased to the name that the rollups use.
		requests = sql(`sum(count) AS n, sumIf(count, hung_up OR outcome IN ('rejected', 'unavailable')) AS bad,
			ifNotFinite(quantileBFloat16If(0.95)(latency_ms, count = 1 AND outcome != 'rejected'), NULL) AS p95
			FROM deliveries WHERE (received_at AS minute) >= ` + instant(since) + ` AND minute < ` + instant(until) + ` AND source != ''`)
		calls = sql(`count() AS n, countIf(outcome != 'succeeded') AS bad, ifNotFinite(quantileBFloat16(0.95)(latency_ms), NULL) AS p95
			FROM attempts WHERE (at AS minute) >= ` + instant(since) + ` AND minute < ` + instant(until) + ` AND outcome NOT IN ('duplicate', 'stale')`)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		seconds := int64(step.Seconds())
		steps, err := h.steps(ctx, sql("toDateTime(? + intDiv(toInt64(toUnixTimestamp("+key+")) - ?, ?) * ?)", since.Unix(), since.Unix(), seconds, seconds), requests, calls)
		for at := since; !at.After(until); at = at.Add(step) {
			load := steps[at.Unix()]
			load.At = at
			t.Steps = append(t.Steps, load)
		}
		t.Total = steps[0]
		t.Total.At = since
		return err
	})
	group.Go(func() (err error) {
		t.Sources, t.UnknownPaths, err = h.sourceLoads(ctx, period)
		return err
	})
	group.Go(func() (err error) {
		t.Types, t.MoreTypes, err = h.typeLoads(ctx, typesPeriod)
		return err
	})
	err := group.Wait()
	return t, err
}

// currentSource is a row's source under the name that it has now.
func (h History) currentSource() clause {
	// ClickHouse cannot tell the type of an empty array, so both start with a name that stands for itself.
	earlier, current := []string{""}, []string{""}
	for name := range h.Sources {
		if now := h.Sources.Current(name); now != name {
			earlier, current = append(earlier, name), append(current, now)
		}
	}
	return sql("transform(toString(source), ?, ?, toString(source)) AS current_source", earlier, current)
}

func (h History) sourceLoads(ctx context.Context, period clause) (sources []SourceLoad, unknownPaths uint64, err error) {
	sources, err = selectAll[SourceLoad](ctx, h, sql("SELECT"), h.currentSource(), sql(`, sum(r.deliveries) AS deliveries, sum(r.duplicates) AS duplicates,
		sum(r.rejected) AS rejected, sum(r.unavailable) AS unavailable, `+p95("answer_ms")+` FROM deliveries_rollup AS r`), where(period),
		sql("GROUP BY current_source ORDER BY current_source"))
	if len(sources) > 0 && sources[0].Source == "" {
		return sources[1:], sources[0].Deliveries, nil
	}
	return sources, 0, err
}

func (h History) typeLoads(ctx context.Context, period clause) (types []TypeLoad, more uint64, err error) {
	rows, err := selectAll[struct {
		TypeLoad
		All uint64 `ch:"all_rows"`
	}](ctx, h, sql("SELECT processor,"), h.currentSource(), sql(`, event_type, sum(r.calls) AS calls, sum(r.failed_calls) AS failed_calls,
		sum(r.dead) AS dead, `+p95("handler_ms")+`, count() OVER () AS all_rows FROM attempts_rollup AS r`), where(period),
		sql(`GROUP BY processor, current_source, event_type HAVING calls > 0
			ORDER BY failed_calls DESC, calls DESC, event_type, current_source, processor LIMIT ?`, mostTypes))
	types = []TypeLoad{}
	for _, row := range rows {
		types, more = append(types, row.TypeLoad), row.All-uint64(len(rows))
	}
	return types, more, err
}

func p95(state string) string {
	return "ifNotFinite(quantileBFloat16Merge(0.95)(" + state + "), NULL) AS p95"
}

// steps groups both kinds of row by a time, and returns them by its Unix second. The total is at 0.
func (h History) steps(ctx context.Context, by, requests, calls clause) (map[int64]Load, error) {
	steps := map[int64]Load{}
	for i, from := range []clause{requests, calls} {
		rows, err := selectAll[Load](ctx, h, sql("SELECT"), by, sql("AS time,"), from, sql("GROUP BY time WITH ROLLUP"))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			load := row
			if i > 0 {
				load = steps[row.At.Unix()]
				load.Calls, load.FailedCalls, load.HandlerP95 = row.Deliveries, row.FailedDeliveries, row.AnswerP95
			}
			steps[row.At.Unix()] = load
		}
	}
	return steps, nil
}
