package main

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// twoTables each take every event, which is more than most tables do.
const twoTables = `, tables: {
  all_events: {row: event, columns: {created: {field: "json:created", type: DateTime}, live: {field: "json:livemode", type: Bool},
    kind: {field: "json:data.object.object", type: String}, amount: {field: "json:data.object.amount", type: Int64}}},
  all_objects: {row: object, columns: {status: {field: "json:data.object.status", type: String}, customer: {field: "json:data.object.customer", type: String},
    currency: {field: "json:data.object.currency", type: String}, amount: {field: "json:data.object.amount", type: Int64}}}}`

// sinkTablesRow fills the events table with two declared tables beside it, and with none. The search index and
// shapes cannot be turned off, so a build from before them can be named as a third candidate.
func sinkTablesRow(ctx context.Context, tb *testbed) (comparison, error) {
	b, err := tb.ingestStripe(ctx, backlog{count: tb.scaled(800_000), objects: 100_000})
	if err != nil {
		return nil, err
	}
	sink := func(name, binary, tables string) candidate {
		return candidate{name, func(ctx context.Context) (_ []measurement, err error) {
			own := *tb
			own.hookline = binary
			f := &sinkRun{table: "events", total: b.count, config: tables}
			f.analytics, err = tb.startEmptyClickHouse(ctx)
			if err != nil {
				return nil, err
			}
			defer f.end()
			if _, err := own.command(ctx, billingSource+f.section(), io.Discard, "migrate"); err != nil {
				return nil, err
			}
			if err := own.sink(ctx, f); err != nil || tables == "" {
				return f.measurements, err
			}
			rows, err := f.count(ctx, "all_events")
			return f.measurements, errors.Join(err, expect("rows of the declared table", rows, b.count))
		}}
	}
	candidates := comparison{sink("two tables", tb.hookline, twoTables), sink("no tables", tb.hookline, "")}
	if tb.earlier != "" {
		candidates = append(candidates, sink("earlier build", tb.earlier, ""))
	}
	return candidates, nil
}

func (f *sinkRun) section() string {
	return fmt.Sprintf("clickhouse: {url: %q%s}", f.server.URL, f.config)
}
