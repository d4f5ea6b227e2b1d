package clickhouse

import (
	"iter"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/schemas"
)

// table says how the records of one topic become rows.
type table struct {
	name, topic, columns string
	// compacted is set where a range of offsets cannot be read the same way twice. The table's engine
	// must then make a repeated row harmless.
	compacted bool
	// add appends a record's rows. If the record is damaged it appends what it can, and returns an [unreadable].
	add func(*rows, *kgo.Record) error
}

// unreadable is a fault of one record, which no retry will fix.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return unreadable{err}
}

const eventsTable = "events"

func allTables(topics schemas.Topics) []table {
	return []table{{
		name: "deliveries", topic: topics.Deliveries(), add: packed(deliveriesIn, addDelivery),
		columns: "delivery_id, received_at, source, tenant, outcome, reason, status, latency_ms, count, events, event_id, event_type, body_bytes, hung_up, remote, " +
			"batch_event_ids, batch_tenants, batch_event_types, batch_duplicates",
	}, {
		name: eventsTable, topic: topics.Events(), add: addEvent,
		columns: "delivery_id, received_at, source, tenant, event_id, event_type, object_kind, object_id, version, origin, replay_for, replayed_by, " +
			"stage, facet, thin, id_window_ms, kafka_partition, kafka_offset, payload_bytes, payload_kept, headers, payload, mentions",
	}, {
		name: "attempts", topic: topics.Attempts(), add: packed(schemas.AttemptsIn, addAttempt),
		columns: "delivery_id, at, received_at, processor, source, tenant, event_id, event_type, object_id, origin, " +
			"attempt, outcome, stale, error_class, error, status, latency_ms, response, trace_id",
	}, {
		name: "dead_letter_versions", topic: topics.DLQ(), add: addDeadLetter, compacted: true,
		columns: "id, at, processor, delivery_id, received_at, source, tenant, event_id, event_type, object_id, " +
			"status, attempts, error_class, error, resolved_at, resolved_by, payload_kept, payload, removed, kafka_offset",
	}, {
		name: "changes", topic: topics.Changes(), add: addChange,
		columns: "at, kind, source, tenant, processor, actor, host, detail, event_ids, version, config_hash",
	}, {
		name: "reconcile_runs", topic: topics.Reconciles(), add: addReconcileRun,
		columns: "run_id, source, tenant, started_at, finished_at, actor, window_from, window_to, checked, already_had, recovered, lost, blind, error",
	}}
}

func packed[Row schemas.Delivery | schemas.Attempt](unpack func(*kgo.Record) iter.Seq2[Row, error], add func(*rows, Row) error) func(*rows, *kgo.Record) error {
	return func(batch *rows, record *kgo.Record) error {
		for row, err := range unpack(record) {
			if err != nil {
				return damaged(err)
			}
			if err := add(batch, row); err != nil {
				return err
			}
		}
		return nil
	}
}

func deliveriesIn(record *kgo.Record) iter.Seq2[schemas.Delivery, error] {
	return schemas.Deliveries(record.Value)
}

func milliseconds(d time.Duration) float32 { return float32(float64(d) / float64(time.Millisecond)) }

// batchColumns holds the events of one request as its row's arrays.
type batchColumns struct {
	eventIDs, tenants, eventTypes []string
	duplicates                    []bool
}

func (c *batchColumns) set(items []schemas.BatchItem) {
	*c = batchColumns{c.eventIDs[:0], c.tenants[:0], c.eventTypes[:0], c.duplicates[:0]}
	for _, item := range items {
		c.eventIDs, c.tenants = append(c.eventIDs, item.EventID), append(c.tenants, item.Tenant)
		c.eventTypes, c.duplicates = append(c.eventTypes, item.EventType), append(c.duplicates, item.Duplicate)
	}
}

func addDelivery(batch *rows, d schemas.Delivery) error {
	if err := batch.checkTime(d.ReceivedAt); err != nil {
		return err
	}
	batch.erased.EraseDelivery(&d)
	items := &batch.items
	items.set(d.Batch)
	return batch.Append(d.ID, d.ReceivedAt, d.Source, d.Tenant, string(d.Outcome), d.Reason, uint16(d.Status), milliseconds(d.Latency),
		uint64(max(d.Count, 1)), uint32(d.Events), d.EventID, d.EventType, uint64(max(d.BodyBytes, 0)), d.HungUp, d.Remote,
		items.eventIDs, items.tenants, items.eventTypes, items.duplicates)
}

func addAttempt(batch *rows, a schemas.Attempt) error {
	if err := batch.checkTime(a.At); err != nil {
		return err
	}
	source := a.Source
	if a.Response == "" && a.Error == "" {
		source = noSource
	}
	rule, admitted := batch.sources.admit(source, a.ReceivedAt)
	if !admitted {
		return nil
	}
	batch.erased.EraseAttempt(&a)
	response := ""
	if rule.keep {
		response = rule.texts().Answer(a.Response)
	}
	return batch.Append(a.DeliveryID, a.At, a.ReceivedAt, a.Processor, a.Source, a.Tenant, a.EventID, a.EventType, a.ObjectID, string(a.Origin),
		uint32(a.Number), string(a.Outcome), a.Stale, string(a.ErrorClass), rule.texts().Error(a.Error), uint16(a.Status), milliseconds(a.Latency), response,
		a.Trace.SampledID())
}

func addEvent(batch *rows, record *kgo.Record) error {
	// A record that another program wrote gives an event and an error. Processors see it, so it gets a row.
	e, fault := schemas.ParseEvent(record)
	if e.ID == "" {
		return damaged(fault)
	}
	if err := batch.checkTime(e.ReceivedAt); err != nil {
		return err
	}
	rule, admitted := batch.sources.admit(e.StableSource(), e.ReceivedAt)
	if !admitted {
		return damaged(fault)
	}
	size := len(e.Payload)
	erased := batch.erased.HasStored(&e, record.Timestamp) && batch.erased.Erase(&e)
	payload, kept := rule.applyTo(&e)
	if erased {
		kept = erasure.Kept
	}
	batch.headers = batch.headers[:0]
	if kept != redact.None {
		for i, header := range e.Headers {
			e.Headers[i] = rule.texts().Header(header)
		}
		batch.headers = e.AppendHeaders(batch.headers)
	}
	var version *int64
	if e.Version.Known {
		version = new(e.Version.Value)
	}
	replayFor, replayedBy := "", ""
	if e.Replay != nil {
		replayFor, replayedBy = e.Replay.Processor, e.Replay.By
	}
	if err := batch.Append(e.DeliveryID, e.ReceivedAt, e.Source, e.Tenant, e.ID, e.Type, e.ObjectKind, e.ObjectID, version, string(e.Origin), replayFor, replayedBy,
		e.Version.Stage, e.Version.Facet, e.Thin, e.Window.Milliseconds(),
		uint32(record.Partition), uint64(record.Offset), uint32(size), string(kept), &batch.headers, payload, batch.mentions.column(payload)); err != nil {
		return err
	}
	batch.addDeclared(&e, record.Offset, payload, kept)
	batch.shapes.add(&e, record, kept)
	return damaged(fault)
}

func addDeadLetter(batch *rows, record *kgo.Record) error {
	d := schemas.DeadLetter{At: record.Timestamp}
	// A letter has headers even if its payload is empty.
	removed := record.Value == nil && len(record.Headers) == 0
	if !removed {
		var err error
		d, err = schemas.ParseDeadLetter(record)
		if err != nil {
			return damaged(err)
		}
	}
	if err := batch.checkTime(d.At); err != nil {
		return err
	}
	batch.erased.EraseLetter(&d)
	var resolvedAt *time.Time
	if !d.ResolvedAt.IsZero() {
		resolvedAt = &d.ResolvedAt
	}
	e := &d.Event
	rule, admitted := batch.sources.admit(e.StableSource(), e.ReceivedAt)
	if !admitted {
		return nil
	}
	payload, kept := rule.applyTo(e)
	if d.Erased {
		kept = erasure.Kept
	}
	return batch.Append(record.Key, d.At, d.Processor, e.DeliveryID, e.ReceivedAt, e.Source, e.Tenant, e.ID, e.Type, e.ObjectID,
		string(d.Status), uint32(d.Attempts), string(d.ErrorClass), rule.texts().Error(d.Error, e), resolvedAt, d.ResolvedBy, string(kept), payload, removed, uint64(record.Offset))
}

func addReconcileRun(batch *rows, record *kgo.Record) error {
	run, err := schemas.ParseReconcileRun(record)
	if err != nil {
		return damaged(err)
	}
	if err := batch.checkTime(run.StartedAt); err != nil {
		return err
	}
	run.Error = batch.erased.EraseText(run.Error, run.Source, run.Tenant, run.StartedAt)
	return batch.AppendStruct(&run)
}

func addChange(batch *rows, record *kgo.Record) error {
	c, err := schemas.ParseChange(record)
	if err != nil {
		return damaged(err)
	}
	if err := batch.checkTime(c.At); err != nil {
		return err
	}
	c.Detail = batch.erased.EraseText(c.Detail, c.Source, c.Tenant, c.At)
	c.EventIDs = slices.DeleteFunc(c.EventIDs, func(id string) bool { return batch.erased.EraseText(id, c.Source, c.Tenant, c.At) != id })
	return batch.Append(c.At, string(c.Kind), c.Source, c.Tenant, c.Processor, c.Actor, c.Host, c.Detail, c.EventIDs, c.Version, c.ConfigHash)
}
