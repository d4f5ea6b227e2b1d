package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/schemas"
)

// bodies gives the Stripe events that a row's payloads are made from.
type bodies func(*lab) ([][]byte, error)

func realBodies(l *lab) ([][]byte, error) {
	folder := filepath.Join(l.shared, "payloads", "stripe")
	names, _ := filepath.Glob(filepath.Join(folder, "*.json"))
	var all [][]byte
	for _, name := range names {
		body, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if gjson.GetBytes(body, "data.object.id").Exists() {
			all = append(all, body)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("no Stripe events in %s", folder)
	}
	return all, nil
}

// outcomes counts decisions.
type outcomes map[schemas.AttemptOutcome]int

// backlog describes events to write straight to the events topic: the ingress's cache would
// remove the duplicates.
type backlog struct {
	count, objects    int
	duplicates, stale float64
	bodies            [][]byte
}

// write produces the backlog, and returns what a processor that skips stale events must decide.
func (b backlog) write(ctx context.Context, l *lab) (outcomes, error) {
	// Batches of this size are what a busy ingress writes.
	client, err := l.cluster.Client("bench", kgo.ProducerBatchMaxBytesFn(func(string) int32 { return int32(max(64<<10, 2*len(b.bodies[0]))) }),
		kgo.MaxBufferedBytes(64<<20))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var failed atomic.Pointer[error]
	promise := func(_ *kgo.Record, err error) {
		if err != nil {
			failed.Store(&err)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	want, highest := outcomes{}, make([]int64, b.objects)
	recent := make([]schemas.Event, 0, 50_000)
	for n := range b.count {
		var event schemas.Event
		if len(recent) > 0 && random.Float64() < b.duplicates {
			event = recent[random.IntN(len(recent))]
			want[schemas.AttemptDuplicate]++
		} else {
			object, version := random.IntN(b.objects), int64(1_800_000_000+n)
			if highest[object] > 0 && random.Float64() < b.stale {
				version = highest[object] - 1
				want[schemas.AttemptStale]++
			} else {
				highest[object] = version
				want[schemas.AttemptSucceeded]++
			}
			if event, err = b.event(random, object, version); err != nil {
				return nil, err
			}
			if len(recent) < cap(recent) {
				recent = append(recent, event)
			} else {
				recent[n%len(recent)] = event
			}
		}
		event.ReceivedAt = time.Now()
		event.DeliveryID = schemas.NewDeliveryID(event.ReceivedAt)
		client.Produce(ctx, event.Record(l.cluster.Topics.Events()), promise)
	}
	if err := client.Flush(ctx); err != nil {
		return nil, err
	}
	if err := failed.Load(); err != nil {
		return nil, *err
	}
	return want, nil
}

func (b backlog) event(random *rand.Rand, object int, version int64) (event schemas.Event, err error) {
	body := b.bodies[object%len(b.bodies)]
	event = schemas.Event{
		Source: "billing", Origin: schemas.OriginWebhook, Type: "invoice.updated", ObjectKind: "invoice",
		ID: fmt.Sprintf("evt_%016x%08x", random.Uint64(), random.Uint32()), ObjectID: fmt.Sprintf("obj_%024d", object),
		Version: schemas.Version{Known: true, Value: version},
		Headers: []schemas.Header{{Name: "Content-Type", Value: "application/json; charset=utf-8"}, {Name: "User-Agent", Value: "Stripe/1.0"}},
	}
	if body, err = sjson.SetBytes(body, "id", event.ID); err == nil {
		event.Payload, err = sjson.SetBytes(body, "data.object.id", event.ObjectID)
	}
	return event, err
}
