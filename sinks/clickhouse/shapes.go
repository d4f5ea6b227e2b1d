package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse/shapes"
)

const (
	shapeStateTable   = "shape_state"
	shapeStateColumns = "source, event_type, field, json_type, first_seen, last_seen, tenant, event_id, is_map, batch, " +
		"hits, misses, streak, run, tenants, suspect, miss_at, miss_tenant, miss_event_id, reported, reported_at, became"
	shapeChangesTable   = "shape_change_versions"
	shapeChangesColumns = "source, event_type, kind, field, was, became, first_at, tenant, event_id, confirmed_at, ended_at"
)

// shapeCandidates are the events of a batch whose shapes may be learned.
type shapeCandidates struct {
	shapes.Batch
	records []*kgo.Record
}

// add takes only an event whose payload is stored, since keys too can be private.
func (c *shapeCandidates) add(e *schemas.Event, record *kgo.Record, kept redact.Result) {
	if kept == redact.Whole || kept == redact.Redacted {
		c.Add(e, len(c.records))
		c.records = append(c.records, record)
	}
}

// learnShapes reads some of a stored batch's events, and saves what is due.
func (w *writer) learnShapes(ctx context.Context, b *batch) error {
	candidates := &b.insert.shapes
	if len(candidates.records) == 0 {
		return nil
	}
	if w.shapes == nil {
		if err := w.restoreShapes(ctx); err != nil {
			return fmt.Errorf("read %s: %w", shapeStateTable, err)
		}
	}
	w.shapes.Learn(&candidates.Batch, xxhash.Sum64String(b.token), time.Now(), func(number int) *schemas.Event {
		e, _ := schemas.ParseEvent(candidates.records[number]) // the batch has reported any fault
		e.Payload, _ = b.insert.sources.rules[e.StableSource()].applyTo(&e)
		return &e
	})
	return w.saveShapes(ctx, false)
}

func (w *writer) restoreShapes(ctx context.Context) error {
	rows, err := w.db.latest(shapeStateTable).Query(ctx, "SELECT "+shapeStateColumns+" FROM shape_state FINAL WHERE shard = ? ORDER BY source, event_type, field, json_type", w.shard)
	if err != nil {
		return err
	}
	defer rows.Close()
	w.shapes = shapes.NewTracker()
	for rows.Next() {
		var row shapes.Field
		if err := rows.ScanStruct(&row); err != nil {
			return err
		}
		w.shapes.Restore(row)
	}
	return rows.Err()
}

// saveShapes writes the changes first. After a crash between the two inserts, they are found again under the same keys.
func (w *writer) saveShapes(ctx context.Context, all bool) error {
	if w.shapes == nil {
		return nil
	}
	now, shard := time.Now(), uint32(w.shard)
	unsaved := w.shapes.TakeUnsaved(now, all)
	if len(unsaved.Fields) == 0 {
		return nil
	}
	// The tracker may remember what has been erased since.
	erased, err := w.readErasures(ctx)
	if err != nil {
		return err
	}
	ids := erasedIDs{set: erased, shown: map[eventName]string{}}
	token := fmt.Sprint(w.stream, "/shapes/", now.UnixNano())
	err = insertEach(ctx, w.db, shapeChangesTable, shapeChangesColumns, token, unsaved.Changes, func(insert driver.Batch, c shapes.Change) error {
		if namesErased(erased, c.Source, c.Tenant, c.Path, c.FirstAt) {
			return nil
		}
		return insert.Append(shard, now, c.Source, c.EventType, c.Kind, c.Path, c.Was, c.Became, c.FirstAt, c.Tenant,
			ids.show(eventName{c.Source, c.Tenant, c.EventID, c.FirstAt}), c.ConfirmedAt, c.EndedAt)
	})
	if err != nil {
		return err
	}
	err = insertEach(ctx, w.db, shapeStateTable, shapeStateColumns, token, unsaved.Fields, func(insert driver.Batch, f *shapes.Field) error {
		if namesErased(erased, f.Source, f.Tenant, f.Path, f.FirstSeen) {
			return nil
		}
		return insert.Append(shard, now, f.Source, f.EventType, f.Path, f.JSONType, f.FirstSeen, f.LastSeen, f.Tenant,
			ids.show(eventName{f.Source, f.Tenant, f.EventID, f.FirstSeen}), f.IsMap, f.Batch, f.Hits, f.Misses, f.Streak, f.Run, f.Tenants, f.Suspect, f.MissAt, f.MissTenant,
			ids.show(eventName{f.Source, f.MissTenant, f.MissEventID, f.MissAt}), f.Reported, f.ReportedAt, f.Became)
	})
	if err != nil {
		return err
	}
	return w.forgetKeys(ctx, unsaved.Maps)
}

func insertEach[Row any](ctx context.Context, db *DB, table, columns, token string, rows []Row, add func(driver.Batch, Row) error) error {
	if len(rows) == 0 {
		return nil
	}
	insert, err := db.prepareInsert(ctx, table, "shard, saved_at, "+columns, token, writeTimeout, func(insert driver.Batch) error {
		for _, row := range rows {
			if err := add(insert, row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return send(insert, table)
}

// forgetKeys deletes the fields that were stored before their objects turned out to be maps.
func (w *writer) forgetKeys(ctx context.Context, found []shapes.Map) error {
	for _, m := range found {
		below := m.Path + "."
		err := w.db.Exec(ctx, "ALTER TABLE shape_state DELETE WHERE source = ? AND event_type = ? AND startsWith(field, ?) AND NOT startsWith(field, ?)",
			m.Source, m.EventType, below, below+shapes.AnyKey)
		// A user with only SELECT and INSERT must still be able to run the sink.
		if HasCode(err, accessDenied) {
			w.log.Warn("the first keys of a map stay in shape_state: grant ALTER DELETE on that table", "source", m.Source, "field", m.Path)
		} else if err != nil {
			return fmt.Errorf("delete a map's keys from %s: %w", shapeStateTable, err)
		}
	}
	return nil
}

type eventName struct {
	source, tenant, id string
	at                 time.Time
}

// erasedIDs asks the erasures once about each event, since hundreds of fields name the same one.
type erasedIDs struct {
	set   *erasure.Set
	shown map[eventName]string
}

// show returns an event's ID, or its pseudonym if the ID is erased.
func (ids erasedIDs) show(name eventName) string {
	if ids.set == nil {
		return name.id
	}
	if _, known := ids.shown[name]; !known {
		e := schemas.Event{Source: name.source, Tenant: name.tenant, ID: name.id, ReceivedAt: name.at}
		ids.set.Erase(&e)
		ids.shown[name] = e.ID
	}
	return ids.shown[name]
}

// namesErased reports whether a key on a field's path is an erased value, as a user's name can be.
func namesErased(set *erasure.Set, source, tenant, path string, at time.Time) bool {
	return set != nil && set.Mentions(&schemas.Event{Source: source, Tenant: tenant, ReceivedAt: at}, strings.Split(path, ".")...)
}

// shapeErasables replace the IDs of events. The names of fields are left to [DB.eraseShapeFields], because they must
// stay when the event that first had them is erased.
var shapeErasables = []erasable{
	{name: shapeStateTable, at: "miss_at", tenant: "miss_tenant", eventID: "miss_event_id"},
	{name: shapeStateTable, at: "first_seen", tenant: "tenant", eventID: "event_id"},
	{name: shapeChangesTable, at: "first_at", tenant: "tenant", eventID: "event_id"},
}

// eraseShapeFields deletes the rows of the fields that an erased value names, and adds their numbers to changed.
func (db *DB) eraseShapeFields(ctx context.Context, set *erasure.Set, changed map[string]int) error {
	for table, at := range map[string]string{shapeStateTable: "first_seen", shapeChangesTable: "first_at"} {
		t := erasable{name: table, at: at, tenant: "tenant", remarks: []string{"field"}}
		var hashes []uint64
		for row, err := range db.erasableRows(ctx, t, nil, t.remarks) {
			if err != nil {
				return err
			}
			if namesErased(set, row.event.Source, row.event.Tenant, row.remarks[0], row.event.ReceivedAt) {
				hashes = append(hashes, row.hash)
				changed[table]++
			}
		}
		var statements []string
		for some := range slices.Chunk(hashes, rowsPerMutation) {
			statements = append(statements, fmt.Sprintf("ALTER TABLE %s DELETE WHERE %s IN (%s)", table, t.rowHash(), numberList(some)))
		}
		if err := db.mutate(ctx, table, statements); err != nil {
			return err
		}
	}
	return nil
}
