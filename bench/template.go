package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// templateProcessor does what peers/bento-mapping.yaml does. It also deduplicates, orders and records each event, exactly once.
const templateProcessor = `processors:
  %s:
    start: earliest
    on_stale: deliver
    filter: event.payload.created %% 4 != 0
    kafka:
      topic: %s
      body:
        event: "{{ event.payload.id }}"
        at: "{{ event.payload.created }}"
        object: "{{ event.payload.data.object.id }}"
        live: "{{ event.payload.livemode }}"
        note: "A {{ event.payload.data.object.object }} had {{ event.payload.type }}"
`

// templateRow drains a backlog to a topic, through a filter that passes three events in four and a template of five fields.
func templateRow(ctx context.Context, tb *testbed) (comparison, error) {
	if _, err := tb.ingestStripe(ctx, backlog{count: tb.scaled(800_000), objects: 100_000}); err != nil {
		return nil, err
	}
	selected := 0
	for record, err := range tb.cluster.Scan(ctx, tb.cluster.Topics.Events()) {
		if err != nil {
			return nil, err
		}
		if gjson.GetBytes(record.Value, "created").Int()%4 != 0 {
			selected++
		}
	}
	output := tb.cluster.Topics.Events() + ".out"
	mapper := func(name string, start func() (*program, error)) candidate {
		return candidate{name, func(ctx context.Context) ([]measurement, error) {
			if err := tb.recreateTopics(ctx, output); err != nil {
				return nil, err
			}
			p, err := start()
			if err != nil {
				return nil, err
			}
			defer p.end()
			measurements, err := tb.timeProgress(ctx, p, selected, func() (int64, error) { return tb.stored(ctx, output) })
			return measurements, errors.Join(err, tb.checkMapped(ctx, output, selected))
		}}
	}
	return comparison{
		mapper("hookline", func() (*program, error) {
			return tb.serve("processors", fmt.Sprintf(templateProcessor, tb.unique("map"), output))
		}),
		mapper("Bento", func() (*program, error) { return tb.bento("bento-mapping.yaml", "GROUP="+tb.unique("map")) }),
	}.warmed(ctx)
}

// checkMapped waits until a topic has a record of five fields for each selected event.
func (tb *testbed) checkMapped(ctx context.Context, topic string, selected int) error {
	return await(ctx, "every selected event is mapped", func() (bool, error) {
		mapped := 0
		for record, err := range tb.cluster.Scan(ctx, topic) {
			if err != nil {
				return false, err
			}
			if fields := gjson.ParseBytes(record.Value).Map(); len(fields) != 5 || fields["at"].Int()%4 == 0 {
				return false, fmt.Errorf("a record is %s", record.Value)
			}
			mapped++
		}
		if mapped < selected {
			return false, nil
		}
		return true, expect("records", mapped, selected)
	})
}
