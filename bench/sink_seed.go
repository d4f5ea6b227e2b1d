package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/schemas"
)

// seeder writes a table's rows to their topic, and returns how the peer gets the same ones.
type seeder func(ctx context.Context, tb *testbed, total int) (appender, error)

// The peer's batch has 10,000 rows, or fewer where those would make a gigabyte, which only slows it.
const (
	plainRows  = 10_000
	plainBytes = 32 << 20
)

// appender gives the peer its rows.
type appender struct {
	columns  string
	perBatch int
	row      func(batch driver.Batch, n int) error
}

// plainBatches appends rows one by one, and sends a batch at a time.
func plainBatches(ctx context.Context, f *sinkRun, add appender) error {
	ctx = ch.Context(ctx, ch.WithSettings(ch.Settings{"async_insert": 0, "insert_allow_materialized_columns": 1}))
	for n := 0; n < f.total; {
		batch, err := f.db.PrepareBatch(ctx, "INSERT INTO "+f.table+" ("+add.columns+")")
		if err != nil {
			return err
		}
		for end := min(n+add.perBatch, f.total); n < end; n++ {
			if err := add.row(batch, n); err != nil {
				return err
			}
		}
		if err := batch.Send(); err != nil {
			return err
		}
	}
	return nil
}

func seedEvents(source bodies) seeder {
	return func(ctx context.Context, tb *testbed, total int) (appender, error) {
		all, err := source(tb)
		if err != nil {
			return appender{}, err
		}
		if err := (backlog{count: total, objects: 100_000, bodies: all}).ingest(ctx, tb); err != nil {
			return appender{}, err
		}
		events, size := make([]schemas.Event, 0, total), 0
		for record, err := range tb.cluster.Scan(ctx, tb.cluster.Topics.Events()) {
			if err != nil {
				return appender{}, err
			}
			event, _ := schemas.ParseEvent(record) // it was written just now
			events, size = append(events, event), size+len(event.Payload)
		}
		// ClickHouse would otherwise work out the mentions itself, which is slower than the sink's way.
		const columns = "delivery_id, received_at, source, tenant, event_id, event_type, object_kind, object_id, version, " +
			"origin, replay_for, kafka_partition, kafka_offset, payload_bytes, payload_kept, headers, payload, mentions"
		return appender{columns, min(plainRows, plainBytes/(size/total)), func(batch driver.Batch, n int) error {
			e := &events[n]
			return batch.Append(e.DeliveryID, e.ReceivedAt, e.Source, e.Tenant, e.ID, e.Type, e.ObjectKind, e.ObjectID, e.Version.Value,
				string(e.Origin), "", uint32(0), uint64(n), uint32(len(e.Payload)), "whole", e.AppendHeaders(nil), e.Payload, []uint64{})
		}}, nil
	}
}

func seedDeliveries(ctx context.Context, tb *testbed, total int) (appender, error) {
	rows := make([]schemas.Delivery, total)
	err := tb.writePacks(ctx, tb.cluster.Topics.Deliveries(), total, func(pack []byte, n int, random *rand.Rand) []byte {
		now := time.Now()
		rows[n] = schemas.Delivery{
			ID: schemas.NewDeliveryID(now), ReceivedAt: now, Source: "billing", Outcome: schemas.DeliveryAccepted, Status: 200,
			Latency: someLatency(random), Count: 1, Events: 1, EventID: someEventID(random), EventType: "invoice.updated",
			BodyBytes: 1000 + random.Int64N(4000), Remote: fmt.Sprint("192.0.2.", random.IntN(12)),
		}
		return rows[n].AppendTo(pack)
	})
	const columns = "delivery_id, received_at, source, outcome, reason, status, latency_ms, count, events, event_id, event_type, body_bytes, hung_up, remote"
	return appender{columns, plainRows, func(batch driver.Batch, n int) error {
		d := &rows[n]
		return batch.Append(d.ID, d.ReceivedAt, d.Source, string(d.Outcome), d.Reason, uint16(d.Status), float32(d.Latency.Seconds()*1000),
			uint64(d.Count), uint32(d.Events), d.EventID, d.EventType, uint64(d.BodyBytes), d.HungUp, d.Remote)
	}}, err
}

func seedAttempts(ctx context.Context, tb *testbed, total int) (appender, error) {
	rows := make([]schemas.Attempt, total)
	err := tb.writePacks(ctx, tb.cluster.Topics.Attempts(), total, func(pack []byte, n int, random *rand.Rand) []byte {
		now, latency := time.Now(), someLatency(random)
		rows[n] = schemas.Attempt{
			DeliveryID: schemas.NewDeliveryID(now), At: now, ReceivedAt: now.Add(-2 * latency), Processor: "app", Source: "billing",
			EventID: someEventID(random), EventType: "invoice.updated", ObjectID: fmt.Sprintf("obj_%024d", random.IntN(100_000)),
			Origin: schemas.OriginWebhook, Number: 1, Outcome: schemas.AttemptSucceeded, Status: 200, Latency: latency,
		}
		return rows[n].AppendTo(pack)
	})
	const columns = "delivery_id, at, received_at, processor, source, tenant, event_id, event_type, object_id, origin, " +
		"attempt, outcome, stale, error_class, error, status, latency_ms, response"
	return appender{columns, plainRows, func(batch driver.Batch, n int) error {
		a := &rows[n]
		return batch.Append(a.DeliveryID, a.At, a.ReceivedAt, a.Processor, a.Source, a.Tenant, a.EventID, a.EventType, a.ObjectID, string(a.Origin),
			uint32(a.Number), string(a.Outcome), a.Stale, string(a.ErrorClass), a.Error, uint16(a.Status), float32(a.Latency.Seconds()*1000), a.Response)
	}}, err
}

func someEventID(random *rand.Rand) string {
	return fmt.Sprintf("evt_%016x%08x", random.Uint64(), random.Uint32())
}

func someLatency(random *rand.Rand) time.Duration {
	return time.Duration(2000+random.IntN(8000)) * time.Microsecond
}

// writePacks writes rows a thousand to a record, over all partitions.
func (tb *testbed) writePacks(ctx context.Context, topic string, total int, appendRow func(pack []byte, n int, random *rand.Rand) []byte) error {
	w, err := tb.writer(2 * schemas.PackBytes)
	if err != nil {
		return err
	}
	defer w.client.Close()
	random := rand.New(rand.NewPCG(1, 1))
	var pack []byte
	for n := range total {
		pack = appendRow(pack, n, random)
		if n%1000 == 999 || n == total-1 {
			w.write(ctx, &kgo.Record{Topic: topic, Key: fmt.Append(nil, n), Value: pack})
			pack = nil
		}
	}
	return w.flush(ctx)
}
