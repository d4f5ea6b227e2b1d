package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/sinks/clickhouse"
)

const (
	mentionedEvents = 10_000_000
	// mentionDays is within the default life of a payload.
	mentionDays       = 28
	eventsPerCustomer = 20
)

// mentionsRow times the search for an ID among events with payloads, through the API and the command.
func mentionsRow(ctx context.Context, tb *testbed) (comparison, error) {
	all, err := stripeBodies(tb)
	if err != nil {
		return nil, err
	}
	// Each day has each body equally often, and each customer has equally many events.
	step := len(all) * eventsPerCustomer
	perDay := (tb.scaled(mentionedEvents)/mentionDays/step + 1) * step
	h := history{dir: filepath.Join(tb.dir, tb.unique("clickhouse")), deliveries: perDay * mentionDays}
	if err := h.with(ctx, func(_ string, db *clickhouse.DB) error { return h.seedPayloads(ctx, db, all) }); err != nil {
		return nil, err
	}
	prefix := tb.unique("mentions")
	return comparison{{fmt.Sprint(h.deliveries, " events"), func(ctx context.Context) (measurements []measurement, err error) {
		if err := tb.install(ctx, prefix, partitions); err != nil {
			return nil, err
		}
		err = h.with(ctx, func(url string, _ *clickhouse.DB) error {
			measurements, err = tb.searchMentions(ctx, url, h.deliveries/eventsPerCustomer)
			return err
		})
		return measurements, err
	}}}, nil
}

// mentionRows describes a day's events. Each wraps a body in seven values of its own, which is as many new ones as
// Stripe's events have. A customer's events are spread over all days, and one in a hundred events names the same account.
const mentionRows = `FROM (
	SELECT toUInt64(%[1]d + number * %[2]d + kafka_offset) AS n, fromUnixTimestamp64Milli(toInt64(%[3]d + intDiv((n - %[1]d) * 86400000, %[4]d)), 'UTC') AS t,
		concat('evt_', hex(intHash64(n))) AS event, concat('cus_', n %% %[5]d) AS customer,
		if(n < %[5]d, customer, concat('in_', hex(cityHash64(n)))) AS object,
		[event, customer, object, concat('req_', hex(sipHash64(n))), concat('li_', hex(farmHash64(n))), toString(n + 1000000000),
			concat('acct_', if(n %% 100 = 0, 0, n))] AS own,
		payload AS body, mentions AS shared
	FROM numbers(%[6]d) AS repeats CROSS JOIN bodies)`

var mentionInserts = []string{
	`INSERT INTO events (delivery_id, received_at, source, event_id, event_type, object_id, origin, kafka_offset, payload_kept, payload, mentions)
		SELECT toString(n), t, 'billing', event, 'invoice.paid', object, 'webhook', n, 'whole',
			concat('{"own":', toJSONString(own), ',"body":', body, '}'), arrayConcat(arrayMap(value -> xxHash64(value), own), shared) `,
	`INSERT INTO attempts (delivery_id, at, received_at, processor, source, event_id, event_type, object_id, origin, attempt, outcome)
		SELECT toString(n), t, t, 'app', 'billing', event, 'invoice.paid', object, 'webhook', 1, 'succeeded' `,
}

// seedPayloads writes each day as one part. It gives the mentions, as the sink does, and lets ClickHouse find only those of the bodies.
func (h history) seedPayloads(ctx context.Context, db *clickhouse.DB, bodies [][]byte) error {
	began := time.Now()
	if err := storeBodies(ctx, db, bodies); err != nil {
		return err
	}
	perDay := h.deliveries / mentionDays
	group, inserting := errgroup.WithContext(ch.Context(ctx, ch.WithSettings(ch.Settings{
		"min_insert_block_size_rows": perDay, "min_insert_block_size_bytes": 0, "max_threads": 1, "async_insert": 0, "deduplicate_insert": "disable",
		"insert_allow_materialized_columns": 1,
	})))
	group.SetLimit(2) // each takes a core, and holds a whole day in memory
	firstDay := began.Truncate(day).Add(-mentionDays * day)
	for d := range mentionDays {
		midnight := firstDay.Add(time.Duration(d) * day).UnixMilli()
		rows := fmt.Sprintf(mentionRows, d*perDay, len(bodies), midnight, perDay, h.deliveries/eventsPerCustomer, perDay/len(bodies))
		for _, insert := range mentionInserts {
			group.Go(func() error { return db.Exec(inserting, insert+rows) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var events, size, index uint64
	err := db.QueryRow(ctx, `SELECT sum(rows), sum(bytes_on_disk), sum(secondary_indices_compressed_bytes) FROM system.parts
		WHERE active AND database = currentDatabase() AND table = 'events'`).Scan(&events, &size, &index)
	if err != nil || int(events) != h.deliveries {
		return errors.Join(err, fmt.Errorf("seeded %d events of %d", events, h.deliveries))
	}
	fmt.Fprintf(os.Stderr, "seeded %d events: %d MB, of which the Bloom filters are %d, in %s\n", events, size/1e6, index/1e6, time.Since(began).Round(time.Second))
	return nil
}

// storeBodies makes a table like events with a row for each body, numbered in kafka_offset.
func storeBodies(ctx context.Context, db *clickhouse.DB, bodies [][]byte) error {
	if err := db.Exec(ctx, "CREATE TABLE bodies AS events"); err != nil {
		return err
	}
	batch, err := db.PrepareBatch(ctx, "INSERT INTO bodies (received_at, kafka_offset, payload)")
	if err != nil {
		return err
	}
	for n, body := range bodies {
		if err := batch.Append(time.Now(), uint64(n), body); err != nil {
			return err
		}
	}
	return batch.Send()
}

// mentionSearch is a kind of ID, and how many events a search for one must list and say are about it.
type mentionSearch struct {
	name          string
	id            func(n int) string
	listed, about int64
}

var mentionSearches = []mentionSearch{
	{"a customer", func(n int) string { return fmt.Sprint("cus_", n) }, eventsPerCustomer, 1},
	{"a number in one event", func(n int) string { return fmt.Sprint(n + 1_000_000_000) }, 1, 0},
	{"an unknown ID", func(n int) string { return fmt.Sprint("none_", n) }, 0, 0},
	{"an ID in 1% of events", func(int) string { return "acct_0" }, 50, 0},
}

func (tb *testbed) searchMentions(ctx context.Context, url string, customers int) (measurements []measurement, err error) {
	console, err := tb.serve("console", fmt.Sprintf("clickhouse: {url: %q}\n%s", url, appProcessor))
	if err != nil {
		return nil, err
	}
	defer func() { _ = console.Stop(); console.end() }()
	api := "http://" + console.admin + "/api/events"
	if err := console.await(ctx, "the console answers", func() (bool, error) {
		answer, _ := get(ctx, api) // it may not listen yet
		return gjson.GetBytes(answer, "events").Exists(), nil
	}); err != nil {
		return nil, err
	}
	ways := []struct {
		name, events string
		ask          func(id string) ([]byte, error)
	}{
		{"API", "events", func(id string) ([]byte, error) { return get(ctx, api+"?mentions="+id) }},
		{"command", "@this", func(id string) ([]byte, error) {
			return exec.CommandContext(ctx, tb.hookline, "events", "list", id, "--json", "--config", filepath.Join(console.dir, "hookline.yaml")).Output()
		}},
	}
	// ClickHouse remembers where a condition matched, so each request has an ID of its own, where the kind has several.
	unasked := rand.Perm(customers)
	for _, search := range mentionSearches {
		for _, way := range ways {
			var took []float64
			for range 1 + requestsPerPage {
				id, began := search.id(unasked[0]), time.Now()
				unasked = unasked[1:]
				answer, err := way.ask(id)
				took = append(took, time.Since(began).Seconds()*1000)
				events := gjson.GetBytes(answer, way.events)
				if err != nil || events.Get("#").Int() != search.listed || events.Get("#(about==true)#|#").Int() != search.about {
					return nil, errors.Join(err, fmt.Errorf("the %s found for %s: %.500s", way.name, id, bytes.TrimSpace(answer)))
				}
			}
			measurements = append(measurements, measurement{"ms, " + search.name + ", " + way.name, slices.Sorted(slices.Values(took[1:]))[requestsPerPage/2]})
		}
	}
	return measurements, nil
}
