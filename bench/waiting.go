package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/schemas"
)

// seedWaiting gives a new processor a state in which count events, each of an object of its own, have failed and wait for a day.
func (tb *testbed) seedWaiting(ctx context.Context, processor string, b backlog) error {
	if err := tb.cluster.Migrate(ctx, []string{processor}); err != nil {
		return err
	}
	events, err := tb.cluster.Describe(ctx, tb.cluster.Topics.Events())
	if err != nil {
		return err
	}
	w, err := tb.writer(768<<10, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer w.client.Close()
	put := func(n int, key, value []byte) {
		w.write(ctx, &kgo.Record{Topic: tb.cluster.Topics.State(processor), Partition: int32(n % partitions), Key: key, Value: value})
	}
	now := time.Now()
	for n := range b.count {
		event, err := b.named(fmt.Sprintf("evt_%024d", n), n, 1)
		if err != nil {
			return err
		}
		event.ReceivedAt, event.DeliveryID = now, schemas.NewDeliveryID(now)
		serial := int64(n + 1)
		progress := schemas.Progress{
			Object: event.Object(), Bytes: len(event.Payload), ReceivedAt: now, Version: event.Version, Turn: serial, Attempts: 1, Due: now.Add(24 * time.Hour),
			Failures: []schemas.Failure{{At: now, Attempt: 1, Class: schemas.ClassHandler, Status: 500, Error: "HTTP 500 Internal Server Error"}},
		}
		put(n, schemas.SerialKey(schemas.StateEvent, serial), event.Encode())
		put(n, schemas.SerialKey(schemas.StateProgress, serial), progress.Encode())
	}
	for n := range partitions {
		position := schemas.Position{Owner: "bench", Serial: int64(b.count), EventsTopicID: events.ID, Partitions: partitions, Clean: true}.Record()
		put(n, position.Key, position.Value)
	}
	return w.flush(ctx)
}

// manyWaitingRow posts a backlog with a processor that has many other events waiting.
func manyWaitingRow(ctx context.Context, tb *testbed) (comparison, error) {
	healthy, err := tb.ingestStripe(ctx, backlog{count: tb.scaled(300_000), objects: 100_000})
	var candidates comparison
	for _, waiting := range []int{tb.scaled(1_000_000), tb.scaled(100_000)} {
		candidates = append(candidates, candidate{fmt.Sprint(waiting, " waiting"), func(ctx context.Context) ([]measurement, error) {
			name := tb.unique("post")
			if err := tb.seedWaiting(ctx, name, backlog{count: waiting, bodies: healthy.bodies, prefix: "failed"}); err != nil {
				return nil, err
			}
			measurements, err := tb.call(ctx, healthy.count, 0, func(url string) (*program, error) {
				p, err := tb.restored(ctx, name, func() (*program, error) { return tb.startHTTPProcessor(name, url, 64) })
				if err == nil {
					err = p.awaitMetric(ctx, "hookline_processor_waiting_events", waiting)
				}
				return p, err
			})
			_, undeleted := tb.cluster.Admin.DeleteTopics(ctx, tb.cluster.Topics.State(name))
			return measurements, errors.Join(err, undeleted)
		}})
	}
	return candidates, err
}
