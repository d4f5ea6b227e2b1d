package main

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/hookline/hookline/schemas"
)

// dedupRow drains one backlog to a topic, exactly once, without its duplicates and stale events.
func dedupRow(count int, source bodies) func(context.Context, *testbed) (comparison, error) {
	return func(ctx context.Context, tb *testbed) (comparison, error) {
		all, err := source(tb)
		if err != nil {
			return nil, err
		}
		b := backlog{count: tb.scaled(count), objects: tb.scaled(count / 5), duplicates: .05, stale: .05, bodies: all}
		if err := b.ingest(ctx, tb); err != nil {
			return nil, err
		}
		want, err := tb.decisions(ctx)
		if err != nil {
			return nil, err
		}
		events := tb.cluster.Topics.Events()
		d := drain{testbed: tb, want: want, output: events + ".out"}
		return comparison{
			{"hookline", func(ctx context.Context) ([]measurement, error) {
				return d.run(ctx, tb.cluster.Topics.Attempts(), hooklineOutcomes, func() (*program, error) {
					return tb.startKafkaProcessor(tb.unique("copy"), d.output)
				})
			}},
			{"Kafka Streams", func(ctx context.Context) ([]measurement, error) {
				return d.run(ctx, events+".attempts", peerOutcomes, func() (*program, error) {
					return tb.streams(ctx, tb.unique("streams"), b.count)
				})
			}},
			{"Flink", func(ctx context.Context) ([]measurement, error) {
				return d.run(ctx, events+".attempts", peerOutcomes, func() (*program, error) { return tb.flink(ctx, tb.unique("flink")) })
			}},
		}.warmed(ctx)
	}
}

// decisions works out from the events topic what a processor that skips stale events must decide. Concurrent requests
// reach the topic in no fixed order, so the sender cannot know.
func (tb *testbed) decisions(ctx context.Context) (outcomes, error) {
	want, seen, highest := outcomes{}, map[schemas.Hash]bool{}, map[schemas.Hash]int64{}
	for record, err := range tb.cluster.Scan(ctx, tb.cluster.Topics.Events()) {
		if err != nil {
			return nil, err
		}
		event, err := schemas.ParseEvent(record)
		if err != nil {
			return nil, err
		}
		switch {
		case seen[event.Identity()]:
			want[schemas.AttemptDuplicate]++
		case event.Version.Value < highest[event.Object()]:
			want[schemas.AttemptStale]++
		default:
			want[schemas.AttemptSucceeded]++
			highest[event.Object()] = event.Version.Value
		}
		seen[event.Identity()] = true
	}
	return want, nil
}

// startKafkaProcessor starts a processor with the Kafka handler.
func (tb *testbed) startKafkaProcessor(name, output string) (*program, error) {
	return tb.serve("processors", fmt.Sprintf("processors: {%s: {start: earliest, on_stale: skip, kafka: {topic: %s}}}", name, output))
}

type drain struct {
	*testbed
	want   outcomes
	output string
}

// run times a candidate by its committed output. It then counts every decision and record.
func (d drain) run(ctx context.Context, attempts string, count func(outcomes, []byte) error, start func() (*program, error)) ([]measurement, error) {
	if err := d.recreateTopics(ctx, d.output, attempts); err != nil {
		return nil, err
	}
	p, err := start()
	if err != nil {
		return nil, err
	}
	defer p.end()
	total := d.want[schemas.AttemptSucceeded] + d.want[schemas.AttemptDuplicate] + d.want[schemas.AttemptStale]
	measurements, err := d.timeProgress(ctx, p, total, func() (int64, error) {
		stored, err := d.stored(ctx, d.output)
		return stored * int64(total) / int64(d.want[schemas.AttemptSucceeded]), err
	})
	if err != nil {
		return nil, err
	}
	bytes, err := d.topicBytes(ctx, attempts)
	if err != nil {
		return nil, err
	}
	measurements = append(measurements, measurement{"attempts' bytes an event", float64(bytes) / float64(total)})
	return measurements, d.check(ctx, attempts, total, count)
}

func (d drain) check(ctx context.Context, attempts string, total int, count func(outcomes, []byte) error) error {
	var got outcomes
	err := await(ctx, "every decision is committed", func() (bool, error) {
		got = outcomes{}
		for record, err := range d.cluster.Scan(ctx, attempts) {
			if err == nil {
				err = count(got, record.Value)
			}
			if err != nil {
				return false, err
			}
		}
		return got[schemas.AttemptSucceeded]+got[schemas.AttemptDuplicate]+got[schemas.AttemptStale] >= total, nil
	})
	if err != nil || !maps.Equal(got, d.want) {
		return errors.Join(err, fmt.Errorf("decided %v, and the backlog holds %v", got, d.want))
	}
	written := 0
	for _, err := range d.cluster.Scan(ctx, d.output) {
		written++
		if err != nil {
			return err
		}
	}
	if written != d.want[schemas.AttemptSucceeded] {
		return fmt.Errorf("wrote %d records for %d events", written, d.want[schemas.AttemptSucceeded])
	}
	return nil
}

// recreateTopics empties topics by making them again.
func (tb *testbed) recreateTopics(ctx context.Context, topics ...string) error {
	if _, err := tb.cluster.Admin.DeleteTopics(ctx, topics...); err != nil {
		return err
	}
	for _, topic := range topics {
		if err := await(ctx, "the topic is gone", func() (bool, error) {
			_, err := tb.cluster.Describe(ctx, topic)
			return err != nil, nil
		}); err != nil {
			return err
		}
	}
	tb.cluster.Shared.PurgeTopicsFromClient(topics...)
	return tb.createTopics(ctx, topics...)
}

func hooklineOutcomes(got outcomes, pack []byte) error {
	for attempt, err := range schemas.Attempts(pack) {
		if err != nil {
			return err
		}
		got[attempt.Outcome]++
	}
	return nil
}

func peerOutcomes(got outcomes, value []byte) error {
	got[schemas.AttemptOutcome(value)]++
	return nil
}
