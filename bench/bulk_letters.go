package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/schemas"
)

// seedDeadLetters writes open dead letters of the processor app, each with eight failures. They died two hours ago.
func (tb *testbed) seedDeadLetters(ctx context.Context, count int, all [][]byte) error {
	w, err := tb.writer(64 << 10)
	if err != nil {
		return err
	}
	defer w.client.Close()
	random, began := rand.New(rand.NewPCG(2, 2)), time.Now().Add(-2*time.Hour)
	for n := range count {
		event, err := backlog{bodies: all}.event(random, n, 1)
		if err != nil {
			return err
		}
		event.ReceivedAt = began.Add(time.Duration(n) * time.Millisecond)
		event.DeliveryID = schemas.NewDeliveryID(event.ReceivedAt)
		letter := schemas.DeadLetter{
			ID: "dl_" + schemas.HashOf(event.ID).String()[:24], Processor: "app", Status: schemas.DeadLetterOpen, At: event.ReceivedAt,
			Error: "HTTP 500", ErrorClass: schemas.ClassHandler, Attempts: 8, IdempotencyKey: event.IdempotencyKey("app"), Event: event,
		}
		for attempt := range letter.Attempts {
			letter.Failures = append(letter.Failures, schemas.Failure{
				At: letter.At, Attempt: attempt + 1, Class: letter.ErrorClass, Error: letter.Error, Status: 500, Response: "no such invoice: " + event.ObjectID,
			})
		}
		w.write(ctx, letter.Record(tb.cluster.Topics.DLQ()))
	}
	return w.flush(ctx)
}

func letterListJob(ctx context.Context, tb *testbed, count int, all [][]byte) (func(context.Context) (cost, error), error) {
	return func(ctx context.Context) (cost, error) {
		var lines lineCounter
		c, err := tb.command(ctx, billingSource+appProcessor, &lines, "dlq", "list")
		return c, errors.Join(err, expect("lines below the headings", lines-1, count))
	}, tb.seedDeadLetters(ctx, count, all)
}

func letterReplayJob(_ context.Context, tb *testbed, count int, all [][]byte) (func(context.Context) (cost, error), error) {
	return func(ctx context.Context) (cost, error) {
		// Each run gets a new installation, because it leaves no letter open for the next.
		if err := tb.install(ctx, tb.unique("letters"), partitions); err != nil {
			return cost{}, err
		}
		if err := tb.seedDeadLetters(ctx, count, all); err != nil {
			return cost{}, err
		}
		c, err := tb.expectingRecords(ctx, count, func() (cost, error) {
			return tb.command(ctx, billingSource+appProcessor, nil, "dlq", "replay", "--all", "--yes")
		})
		records, unreadable := tb.stored(ctx, tb.cluster.Topics.DLQ())
		return c, errors.Join(err, unreadable, expect("letters and their marks", records, 2*count))
	}, nil
}

// statusJob seeds everything that status must read to count: dead letters, and as many waiting events for a
// processor whose group has no offsets, as after a week's stop.
func statusJob(ctx context.Context, tb *testbed, count int, all [][]byte) (func(context.Context) (cost, error), error) {
	if err := errors.Join(tb.cluster.Migrate(ctx, []string{"app"}), tb.seedDeadLetters(ctx, count, all)); err != nil {
		return nil, err
	}
	w, err := tb.writer(64<<10, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return nil, err
	}
	defer w.client.Close()
	for n := range count {
		progress := schemas.Progress{Object: schemas.HashOf(fmt.Sprint(n)), Bytes: len(all[n%len(all)]), ReceivedAt: time.Now()}
		w.write(ctx, &kgo.Record{
			Topic: tb.cluster.Topics.State("app"), Partition: int32(n % partitions), Key: schemas.SerialKey(schemas.StateProgress, int64(n)), Value: progress.Encode(),
		})
	}
	return func(ctx context.Context) (cost, error) {
		var out strings.Builder
		c, err := tb.command(ctx, billingSource+appProcessor, &out, "status", "--json")
		status := gjson.Get(out.String(), "0")
		return c, errors.Join(err, expect("open dead letters", status.Get("open_dead_letters").Int(), count), expect("waiting events", status.Get("waiting").Int(), count))
	}, w.flush(ctx)
}

// whileRolesRun makes a job that seeds dead letters, and times something once the roles have read them.
func whileRolesRun(timed func(ctx context.Context, tb *testbed, roles *program, count int) (cost, error)) job {
	return func(ctx context.Context, tb *testbed, count int, all [][]byte) (func(context.Context) (cost, error), error) {
		return func(ctx context.Context) (cost, error) {
			// Nothing that is timed asks ClickHouse, so none need listen there.
			clickHouse, err := freeAddress()
			if err != nil {
				return cost{}, err
			}
			roles, err := tb.serve("processors,console", fmt.Sprintf("clickhouse: {url: 'clickhouse://%s/hookline'}\n%s", clickHouse, appProcessor))
			if err != nil {
				return cost{}, err
			}
			defer func() { _ = roles.Stop(); roles.end() }()
			err = roles.await(ctx, "the roles are ready", func() (bool, error) {
				_, unready := get(ctx, "http://"+roles.admin+"/readyz")
				return unready == nil && lettersPage(count).ask(ctx, roles) == nil, nil
			})
			if err != nil {
				return cost{}, err
			}
			return timed(ctx, tb, roles, count)
		}, errors.Join(tb.createTopics(ctx, "app"), tb.seedDeadLetters(ctx, count, all))
	}
}

func lettersPage(count int) page { return page{"dead letters", "dead-letters", "count", count} }

func timeStatus(ctx context.Context, tb *testbed, _ *program, count int) (cost, error) {
	var out strings.Builder
	c, err := tb.command(ctx, billingSource+appProcessor, &out, "status", "--json")
	return c, errors.Join(err, expect("open dead letters", gjson.Get(out.String(), "0.open_dead_letters").Int(), count))
}

func timeLettersPage(ctx context.Context, _ *testbed, roles *program, count int) (cost, error) {
	began := time.Now()
	err := lettersPage(count).ask(ctx, roles)
	took := time.Since(began)
	used, unknown := roles.usage()
	return cost{took, used.peakBytes}, errors.Join(err, unknown)
}
