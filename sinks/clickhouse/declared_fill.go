package clickhouse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

const (
	// fillStep is about how many events are filled in between two notes of progress. They take under a second.
	fillStep = 20_000
	// fillBytes is how much of the payloads a fill holds before it inserts their rows.
	fillBytes = 32 << 20
)

// fill gives a declared table the rows of one shard's events that were stored before its definition was in use.
//
// Each claim says since which claim every batch was written under that definition. If a sink with another config
// writes a batch in between, that number changes and the fill starts again, so no batch is missed.
type fill struct {
	*writer
	encoder *declared.Encoder
	since   uint64
	// before is the time from which on all is filled in. The newest events come first.
	before time.Time
	events uint64
	done   bool
}

// newFills must be called before the writer makes further claims.
func (w *writer) newFills() []*fill {
	var fills []*fill
	for _, encoder := range w.encoders {
		fills = append(fills, &fill{writer: w, encoder: encoder, since: w.last.plan.Definitions[encoder.Definition]})
	}
	return fills
}

// runFills fills one table at a time, until all are filled or ctx ends. A failure holds up no batch.
func runFills(ctx context.Context, fills []*fill) {
	for _, f := range fills {
		f.declaredMetrics.filling.WithLabelValues(f.encoder.Name).Inc()
	}
	for _, f := range fills {
		for fails := 1; ctx.Err() == nil; fails++ {
			err := f.fillTable(ctx)
			if err == nil || ctx.Err() != nil {
				break
			}
			f.log.Error("the sink cannot fill a declared table, and keeps trying", "table", f.encoder.Name, "shard", f.shard, "error", err)
			retry.Sleep(ctx, retry.Backoff(fails, 100*time.Millisecond, time.Minute))
		}
		f.declaredMetrics.filling.WithLabelValues(f.encoder.Name).Dec()
	}
}

func (f *fill) fillTable(ctx context.Context) error {
	if err := f.resume(ctx); err != nil {
		return err
	}
	for !f.done {
		if err := f.advance(ctx); err != nil {
			return err
		}
		if f.done && f.events > 0 {
			f.log.Info("a declared table is filled from the kept payloads", "table", f.encoder.Name, "shard", f.shard, "events", f.events)
		}
	}
	return nil
}

func (f *fill) resume(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err := f.db.latest("declared_fills").QueryRow(ctx, `SELECT filled_back_to, events, done FROM declared_fills FINAL
		WHERE table_name = ? AND shard = ? AND stream = ? AND definition = ? AND since_batch = ?`,
		f.encoder.Name, f.shard, f.stream, f.encoder.Definition, f.since).Scan(&f.before, &f.events, &f.done)
	if errors.Is(err, sql.ErrNoRows) {
		f.before, f.events, f.done = time.Unix(year2080+1, 0), 0, false
	} else if err != nil {
		return fmt.Errorf("read declared_fills: %w", err)
	}
	if f.done {
		return nil
	}
	return f.note(ctx)
}

// note stores the progress. As a claim does, it also tells an erasure that a step is under way: see [DB.AwaitBatches].
func (f *fill) note(ctx context.Context) error {
	err := f.db.Exec(ctx, `INSERT INTO declared_fills (table_name, shard, stream, definition, since_batch, filled_back_to, events, done)
		SELECT ?, ?, ?, ?, ?, fromUnixTimestamp64Milli(toInt64(?)), ?, ?`,
		f.encoder.Name, f.shard, f.stream, f.encoder.Definition, f.since, f.before.UnixMilli(), f.events, f.done)
	if err != nil {
		return fmt.Errorf("insert into declared_fills: %w", err)
	}
	return nil
}

// advance fills in one step's events, and notes that.
func (f *fill) advance(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, migrateTimeout)
	defer cancel()
	condition, args := f.remaining()
	var from time.Time
	var count uint64
	query := fmt.Sprintf("SELECT min(received_at), count() FROM (SELECT received_at FROM events WHERE %s ORDER BY received_at DESC LIMIT %d)", condition, f.fillStep)
	if err := f.db.latest(eventsTable).QueryRow(ctx, query, args...).Scan(&from, &count); err != nil {
		return fmt.Errorf("read events: %w", err)
	}
	if count > 0 {
		if err := f.copyEvents(ctx, condition+" AND received_at >= fromUnixTimestamp64Milli(toInt64(?))", append(args, from.UnixMilli())); err != nil {
			return err
		}
	}
	if err := f.step("filled"); err != nil {
		return err
	}
	f.before, f.done = from, count < f.fillStep
	return f.note(ctx)
}

// A glob's backslash escapes the next character, which LIKE has no need of.
var globToLike = strings.NewReplacer("*", "%", "?", "_", `\`, "%")

// remaining is a condition that takes at least the events which are still to be filled in.
func (f *fill) remaining() (condition string, args []any) {
	// The last shard also takes the partitions of an earlier topic that had more.
	last := int64(f.first()) + schemas.SinkShardPartitions - 1
	if !f.sharded || f.shard == schemas.SinkShards(f.partitions)-1 {
		last = math.MaxUint32
	}
	condition = "received_at < fromUnixTimestamp64Milli(toInt64(?)) AND kafka_partition BETWEEN ? AND ? AND has(?, source)"
	args = []any{f.before.UnixMilli(), f.first(), last, f.encoder.SourceNames()}
	if len(f.encoder.Types) > 0 {
		condition += " AND (event_type LIKE ?" + strings.Repeat(" OR event_type LIKE ?", len(f.encoder.Types)-1) + ")"
		for _, glob := range f.encoder.Types {
			args = append(args, globToLike.Replace(glob))
		}
	}
	return condition, args
}

func (f *fill) copyEvents(ctx context.Context, condition string, args []any) error {
	erased, err := f.readErasures(ctx)
	if err != nil {
		return err
	}
	// Small blocks and one thread bound the memory, and leave ClickHouse to the batches.
	reading := ch.Context(ctx, ch.WithSettings(ch.Settings{"max_block_size": 1024, "max_threads": 1}))
	stored, err := f.db.latest(eventsTable).Query(reading, "SELECT "+copyColumns+" FROM events WHERE "+condition, args...)
	if err != nil {
		return fmt.Errorf("read events: %w", err)
	}
	defer stored.Close()
	waiting, size := declared.NewGroup(f.encoder), 0
	for stored.Next() {
		c, err := scanCopy(stored)
		if err != nil {
			return fmt.Errorf("read events: %w", err)
		}
		c.FirstSource = f.encoder.FirstName(c.Source)
		if erased.Erase(c.Event) {
			c.Kept = erasure.Kept
		}
		waiting.Add(f.privacyRules[c.Source].applyToCopy(c))
		f.events++
		size += len(c.Payload)
		if size < fillBytes {
			continue
		}
		if err := f.storeDeclared(ctx, waiting); err != nil {
			return err
		}
		size = 0
	}
	if err := stored.Err(); err != nil {
		return fmt.Errorf("read events: %w", err)
	}
	return f.storeDeclared(ctx, waiting)
}

const copyColumns = "source, tenant, event_id, event_type, object_kind, object_id, received_at, origin, kafka_offset, " +
	"version, stage, facet, thin, id_window_ms, payload_bytes, payload_kept, headers, payload"

func scanCopy(stored driver.Rows) (declared.Copy, error) {
	e := &schemas.Event{}
	c := declared.Copy{Event: e}
	var origin, headers, payload string
	var offset uint64
	var version *int64
	var stage *int8
	var window int64
	var size uint32
	err := stored.Scan(&e.Source, &e.Tenant, &e.ID, &e.Type, &e.ObjectKind, &e.ObjectID, &e.ReceivedAt, &origin, &offset,
		&version, &stage, &e.Version.Facet, &e.Thin, &window, &size, &c.Kept, &headers, &payload)
	e.Origin, e.Window, e.Headers, e.Payload = schemas.Origin(origin), time.Duration(window)*time.Millisecond, schemas.ParseHeaderLines(headers), []byte(payload)
	c.Offset, c.Partial = int64(offset), stage == nil
	if version != nil {
		e.Version.Known, e.Version.Value = true, *version
	}
	if stage != nil {
		e.Version.Stage = *stage
	}
	if hasPayload(c) && payload == "" && size > 0 {
		c.Kept = declared.Expired
	}
	return c, err
}

func hasPayload(c declared.Copy) bool {
	return c.Kept == string(redact.Whole) || c.Kept == string(redact.Redacted)
}

// applyToCopy redacts a stored copy again, because the rule may be newer than the copy.
func (r rule) applyToCopy(c declared.Copy) declared.Copy {
	if !hasPayload(c) {
		return c
	}
	payload, kept := r.applyTo(c.Event)
	c.Payload = payload
	if kept != redact.Whole {
		c.Kept = string(kept)
	}
	if kept == redact.None {
		c.Headers = nil
	}
	for i, header := range c.Headers {
		c.Headers[i] = r.texts().Header(header)
	}
	return c
}
