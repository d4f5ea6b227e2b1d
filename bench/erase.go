package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"
)

// eraseRow erases a thousand objects, and then one, from small events that are in both Kafka and ClickHouse.
func eraseRow(ctx context.Context, tb *testbed) (candidates comparison, err error) {
	const eventsOfObject = 20
	small, err := bodiesOf(200)(tb)
	if err != nil {
		return nil, err
	}
	count := tb.scaled(10_000_000)
	if _, err := (backlog{count: count, objects: count / eventsOfObject, bodies: small}).write(ctx, tb); err != nil {
		return nil, err
	}
	filled := &sinkRun{table: "events", total: count}
	filled.analytics, err = tb.startClickHouse(ctx)
	if err != nil {
		return nil, err
	}
	tb.cleanUp = filled.end
	if err := tb.sink(ctx, filled); err != nil {
		return nil, err
	}
	tb.runs = cmp.Or(tb.runs, 2)
	sections := fmt.Sprintf("%sclickhouse: {url: %q}", billingSource, filled.server.URL)
	object := 0
	for _, values := range []int{1000, 1} {
		candidates = append(candidates, candidate{fmt.Sprint(values, " values"), func(ctx context.Context) ([]measurement, error) {
			var list, receipt bytes.Buffer
			for range values {
				object++
				fmt.Fprintln(&list, backlog{}.objectID(object))
			}
			file := filepath.Join(tb.dir, "values")
			if err := os.WriteFile(file, list.Bytes(), 0o600); err != nil {
				return nil, err
			}
			c, err := tb.command(ctx, sections, &receipt, "erase", "--file", file, "--yes", "--json")
			erased := gjson.Get(receipt.String(), "events").Float()
			if erased < float64(values) {
				err = errors.Join(err, fmt.Errorf("its receipt is %.500s", &receipt))
			}
			return []measurement{{"seconds", c.took.Seconds()}, {"peak MB", float64(c.peakBytes) / 1e6}, {"events erased", erased}}, err
		}})
	}
	return candidates, nil
}
