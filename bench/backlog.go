package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/tidwall/sjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/schemas"
)

// outcomes counts decisions.
type outcomes map[schemas.AttemptOutcome]int

// backlog describes events that wait in the events topic.
type backlog struct {
	count, objects    int
	duplicates, stale float64
	bodies            [][]byte
	// prefix sets its objects apart from those of another backlog.
	prefix string
	// tenant, if set, sends them, to the source shops.
	tenant string
}

// write produces the backlog straight to the topic, for rows that the ingress would take too long to seed. It returns
// what a processor that skips stale events must decide.
func (b backlog) write(ctx context.Context, tb *testbed) (outcomes, error) {
	// Batches of this size are what a busy ingress writes.
	w, err := tb.writer(max(64<<10, 2*len(b.bodies[0])))
	if err != nil {
		return nil, err
	}
	defer w.client.Close()
	random := rand.New(rand.NewPCG(1, uint64(tb.serial)))
	want, next := outcomes{}, b.newEvents(random)
	recent := make([]schemas.Event, 0, b.perRound())
	for n := range b.count {
		var event schemas.Event
		outcome := schemas.AttemptDuplicate
		if len(recent) > 0 && random.Float64() < b.duplicates {
			event = recent[random.IntN(len(recent))]
		} else {
			event, outcome, err = next()
			if err != nil {
				return nil, err
			}
			if len(recent) < cap(recent) {
				recent = append(recent, event)
			} else {
				recent[n%len(recent)] = event
			}
		}
		want[outcome]++
		event.ReceivedAt = time.Now()
		event.DeliveryID = schemas.NewDeliveryID(event.ReceivedAt)
		w.write(ctx, event.Record(tb.cluster.Topics.Events()))
	}
	return want, w.flush(ctx)
}

// perRound is how many events are held in memory at a time.
func (b backlog) perRound() int { return min(100_000, b.count/4+1, 250<<20/len(b.bodies[0])) }

// newEvents returns a function that makes the next event, and tells whether it is stale. Versions are times in the past.
func (b backlog) newEvents(random *rand.Rand) func() (schemas.Event, schemas.AttemptOutcome, error) {
	highest, clock := make([]int64, b.objects), time.Now().Unix()-int64(b.count)
	return func() (schemas.Event, schemas.AttemptOutcome, error) {
		clock++
		object := random.IntN(b.objects)
		if highest[object] > 0 && random.Float64() < b.stale {
			event, err := b.event(random, object, highest[object]-1)
			return event, schemas.AttemptStale, err
		}
		highest[object] = clock
		event, err := b.event(random, object, clock)
		return event, schemas.AttemptSucceeded, err
	}
}

// writer seeds topics.
type writer struct {
	client *kgo.Client
	failed atomic.Pointer[error]
}

func (tb *testbed) writer(batchBytes int, opts ...kgo.Opt) (*writer, error) {
	client, err := tb.cluster.Client("bench", append(opts, kgo.ProducerBatchMaxBytes(int32(batchBytes)), kgo.MaxBufferedBytes(64<<20))...)
	return &writer{client: client}, err
}

func (w *writer) write(ctx context.Context, record *kgo.Record) {
	w.client.Produce(ctx, record, func(_ *kgo.Record, err error) {
		if err != nil {
			w.failed.Store(&err)
		}
	})
}

func (w *writer) flush(ctx context.Context) error {
	err := w.client.Flush(ctx)
	if failed := w.failed.Load(); failed != nil {
		return *failed
	}
	return err
}

func (b backlog) event(random *rand.Rand, object int, version int64) (schemas.Event, error) {
	return b.named(fmt.Sprintf("evt_%016x%08x", random.Uint64(), random.Uint32()), object, version)
}

func (b backlog) named(id string, object int, version int64) (event schemas.Event, err error) {
	body := b.bodies[object%len(b.bodies)]
	event = schemas.Event{
		Source: "billing", Origin: schemas.OriginWebhook, Type: "invoice.updated", ObjectKind: "invoice",
		ID: id, ObjectID: b.objectID(object),
		Version: schemas.Version{Known: true, Value: version},
		Headers: []schemas.Header{{Name: "Content-Type", Value: "application/json; charset=utf-8"}, {Name: "User-Agent", Value: "Stripe/1.0"}},
	}
	body, err = sjson.SetBytes(body, "id", event.ID)
	if err == nil && version > 0 {
		body, err = sjson.SetBytes(body, "created", version)
	}
	if err == nil {
		event.Payload, err = sjson.SetBytes(body, "data.object.id", event.ObjectID)
	}
	return event, err
}

func (b backlog) objectID(object int) string { return fmt.Sprintf("obj%s_%024d", b.prefix, object) }
