package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/sinks/alerts"
	"github.com/hookline/hookline/sinks/clickhouse"
)

var consoleRows = []row{{"console", consoleRow}}

// consoleRow asks the same questions of two histories of the same length, one with ten times the traffic.
func consoleRow(ctx context.Context, tb *testbed) (comparison, error) {
	all, err := stripeBodies(tb)
	if err != nil {
		return nil, err
	}
	// The histories run on past the end of the row, so that the latest minutes are never empty.
	end := time.Now().Add(10 * time.Minute)
	var candidates comparison
	for _, deliveries := range []int{tb.scaled(100_000_000), tb.scaled(10_000_000)} {
		h, prefix := history{filepath.Join(tb.dir, tb.unique("clickhouse")), deliveries, end}, tb.unique("console")
		if err := tb.install(ctx, prefix, partitions); err != nil {
			return nil, err
		}
		if err := errors.Join(tb.seedDeadLetters(ctx, shownLetters, all), h.with(ctx, func(_ string, db *clickhouse.DB) error { return h.seed(ctx, db) })); err != nil {
			return nil, err
		}
		candidates = append(candidates, candidate{fmt.Sprint(deliveries, " deliveries"), func(ctx context.Context) (measurements []measurement, err error) {
			if err := tb.install(ctx, prefix, partitions); err != nil {
				return nil, err
			}
			err = h.with(ctx, func(url string, db *clickhouse.DB) error {
				measurements, err = tb.browse(ctx, h, url, db)
				return err
			})
			return measurements, err
		}})
	}
	return candidates, nil
}

const (
	shownLetters = 1000
	// requestsPerPage is how many times a run times each page, each time with different IDs, after one warm-up
	// request.
	requestsPerPage = 5
)

// page is a request to the console, and a number in the answer that proves that the data was found.
type page struct {
	name, path, number string
	least              int
}

func pages(id deliveryIDs, perDay int) []page {
	const rows = "events.#"
	event, object := url.QueryEscape(id.Event), url.QueryEscape(id.Object)
	overview := func(name string, span time.Duration) page {
		return page{"overview, " + name, "overview?range=" + name, "traffic.total.deliveries", int(0.99 * float64(perDay) * span.Hours() / 24)}
	}
	// This period has 10,500 deliveries, of which 97% are events.
	until := time.Now().UTC()
	exported := url.Values{"since": {until.Add(-day / time.Duration(perDay) * 10_500).Format(time.RFC3339)}, "until": {until.Format(time.RFC3339)}}
	return []page{
		overview("15m", 15*time.Minute), overview("1h", time.Hour), overview("6h", 6*time.Hour), overview("24h", day), overview("7d", 7*day),
		{"status", "status", "now.open_dead_letters", shownLetters},
		{"dead letters", "dead-letters", "count", shownLetters},
		{"changes", "changes", "#", 200},
		{"reconciles", "reconciles", "runs.#", 100},
		{"event", "event?id=" + event, "[copies.0,deliveries.0,attempts.0].#", 3},
		{"search: event ID", "events?id=" + event, "events.0.outcomes.#", 1},
		{"search: object ID", "events?id=" + object, rows, 2},
		{"search: an object's requests", "events?outcome=accepted&object=" + object, rows, 2},
		{"search: unknown ID", "events?id=" + event + "x", "[events].#", 1},
		{"search: latest", "events", "events.49.outcomes.#", 1},
		{"search: a week ago", "events?until=" + time.Now().UTC().Add(-7*day).Format(time.RFC3339), "events.49.outcomes.#", 1},
		{"search: common type", "events?type=invoice.*", rows, 50},
		{"search: rarest type", "events?type=rare.type", rows, 1},
		{"search: processor", "events?processor=app", rows, 50},
		{"search: failed", "events?outcome=failed", rows, 50},
		{"search: rarest outcome", "events?outcome=dead", rows, 1},
		{"search: rejected", "events?outcome=rejected", rows, 50},
		{"export of 10,000 events", "events.csv?" + exported.Encode(), "", 10_000},
	}
}

func (pg page) ask(ctx context.Context, console *program) error {
	body, err := get(ctx, "http://"+console.admin+"/api/"+pg.path)
	found := int(gjson.GetBytes(body, pg.number).Int())
	if pg.number == "" {
		found = bytes.Count(body, []byte(",succeeded,")) + bytes.Count(body, []byte(",failed,"))
	}
	if err != nil || found < pg.least || gjson.GetBytes(body, "missing.@keys.#").Int() > 0 {
		return errors.Join(err, fmt.Errorf("%s gave %d, not %d: %.500s", pg.path, found, pg.least, body))
	}
	return nil
}

func (tb *testbed) browse(ctx context.Context, h history, url string, db *clickhouse.DB) (measurements []measurement, err error) {
	ids, err := h.sample(ctx, db, 1+requestsPerPage)
	if err != nil {
		return nil, err
	}
	sections := fmt.Sprintf("clickhouse: {url: %q}\n%s", url, appProcessor)
	// The rules that read ClickHouse run only while a sink reports.
	console, err := tb.serve("console,sink", sections)
	if err != nil {
		return nil, err
	}
	defer func() { _ = console.Stop(); console.end() }()
	began := time.Now()
	if err := console.await(ctx, "the sink reports", func() (bool, error) {
		fault, _, err := alerts.SinkState(ctx, tb.cluster)
		_, deaf := get(ctx, "http://"+console.admin+"/healthz")
		return fault == "" && err == nil && deaf == nil && time.Since(began) > time.Second, nil
	}); err != nil {
		return nil, err
	}
	timed := func(name string, ask func(deliveryIDs) error) error {
		var took []float64
		for _, id := range ids {
			began := time.Now()
			if err := ask(id); err != nil {
				return err
			}
			took = append(took, time.Since(began).Seconds()*1000)
		}
		measurements = append(measurements, measurement{"ms, " + name, slices.Sorted(slices.Values(took[1:]))[requestsPerPage/2]})
		return nil
	}
	perDay := h.deliveries / int(historySpan/day)
	for i, pg := range pages(deliveryIDs{}, perDay) {
		if err := timed(pg.name, func(id deliveryIDs) error { return pages(id, perDay)[i].ask(ctx, console) }); err != nil {
			return nil, err
		}
	}
	if err := timed("delivery ID, by hookline sql", func(id deliveryIDs) error {
		query := fmt.Sprintf("SELECT event_id FROM deliveries WHERE delivery_id = '%s'", id.Delivery)
		output, err := exec.CommandContext(ctx, tb.hookline, "sql", query, "--format", "TSV", "--config", filepath.Join(console.dir, "hookline.yaml")).CombinedOutput()
		if err != nil || !bytes.Contains(output, []byte(id.Event)) {
			return errors.Join(err, fmt.Errorf("%s gave %s", query, output))
		}
		return nil
	}); err != nil {
		return nil, err
	}
	round, err := tb.alertRound(ctx, sections)
	return append(measurements, measurement{"ms, a round of all alert rules", round * 1000}), err
}

// alertRound times a process's first round, which runs the rules that read a whole week too.
func (tb *testbed) alertRound(ctx context.Context, sections string) (seconds float64, err error) {
	p, err := tb.serve("alerts", sections)
	if err != nil {
		return 0, err
	}
	defer func() { _ = p.Stop(); p.end() }()
	// The refused deliveries are enough to fire this rule, so it shows that the rollups were read.
	var metrics []byte
	if err := p.await(ctx, "ingress_4xx fires", func() (bool, error) {
		metrics, _ = get(ctx, "http://"+p.admin+"/metrics") // it may not listen yet
		return bytes.Contains(metrics, []byte(`hookline_alerts_firing{rule="ingress_4xx"} 1`)), nil
	}); err != nil {
		return 0, err
	}
	if log, err := os.ReadFile(p.log); err != nil || bytes.Contains(log, []byte("cannot be checked")) {
		return 0, errors.Join(err, fmt.Errorf("a rule failed:\n%s", log))
	}
	_, value, _ := strings.Cut(string(metrics), "\nhookline_alerts_round_seconds ")
	value, _, _ = strings.Cut(value, "\n")
	return strconv.ParseFloat(value, 64)
}
