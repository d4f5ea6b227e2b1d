package recovery

import (
	"context"
	"fmt"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/hookline/hookline/schemas"
)

// firstDecided is just before the first event that a processor has decided about. With no such event it is
// long ago.
func firstDecided(ctx context.Context, tables driver.Conn, processor string) (first time.Time, err error) {
	err = tables.QueryRow(ctx, "SELECT min(received_at) FROM attempts WHERE processor = ?", processor).Scan(&first)
	return first.Add(-clockSkew), err
}

func countUnfinished(ctx context.Context, tables driver.Conn, processor string) (count uint64, oldest time.Time, err error) {
	err = tables.QueryRow(ctx, `SELECT count(), min(first) FROM (
		SELECT min(received_at) AS first FROM attempts
		WHERE processor = $1
			AND event_id IN (SELECT event_id FROM attempts WHERE processor = $1 AND outcome IN ('failed', 'deferred', 'dead'))
			AND (source, tenant, event_id) NOT IN (SELECT source, tenant, event_id FROM dead_letters WHERE processor = $1 AND status = 'discarded')
		GROUP BY source, tenant, event_id
		HAVING countIf(outcome IN ('succeeded', 'stale')) = 0)`, processor).Scan(&count, &oldest)
	return count, oldest, err
}

// eachFinished calls found with each event that a processor has finished since a time, and with the end of
// the day on which it did. The events have only the fields of their identity and their key.
func eachFinished(ctx context.Context, tables driver.Conn, processor string, since time.Time, found func(*schemas.Event, time.Time) error) error {
	var days []struct {
		Day time.Time `ch:"day"`
	}
	err := tables.Select(ctx, &days, "SELECT DISTINCT toStartOfDay(at) AS day FROM attempts WHERE processor = ? AND at >= toDateTime(?) ORDER BY day",
		processor, max(since.Unix(), 0))
	if err != nil {
		return err
	}
	// A day at a time bounds the set that the server holds.
	for _, row := range days {
		end := row.Day.Add(24 * time.Hour)
		err := eachEvent(ctx, tables, func(event *schemas.Event) error { return found(event, end) },
			"attempts WHERE processor = ? AND at >= toDateTime(?) AND at < toDateTime(?) AND outcome IN ('succeeded', 'stale')", processor, row.Day.Unix(), end.Unix())
		if err != nil {
			return err
		}
	}
	now := time.Now()
	return eachEvent(ctx, tables, func(event *schemas.Event) error { return found(event, now) },
		"dead_letters WHERE processor = ? AND status = 'discarded'", processor)
}

// eachEvent looks up, in the events table, the copies that some rows of another table name.
func eachEvent(ctx context.Context, tables driver.Conn, found func(*schemas.Event) error, from string, args ...any) error {
	const copyOf = "received_at, delivery_id, tenant, event_id"
	rows, err := tables.Query(ctx, fmt.Sprintf("SELECT source, tenant, event_id, object_kind, object_id FROM events WHERE (%s) IN (SELECT %[1]s FROM %s)", copyOf, from), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var event schemas.Event
		if err := rows.Scan(&event.Source, &event.Tenant, &event.ID, &event.ObjectKind, &event.ObjectID); err != nil {
			return err
		}
		if err := found(&event); err != nil {
			return err
		}
	}
	return rows.Err()
}

// closeLostBatches marks as done each unfinished batch whose stream begins with none of current. No sink can
// repeat it, and an erasure would wait for it for ever.
func closeLostBatches(ctx context.Context, tables driver.Conn, current []string) error {
	err := tables.Exec(ctx, `INSERT INTO sink_batches (stream, number, starts, ends)
		SELECT stream, number + 1, starts, starts FROM sink_batches FINAL
		WHERE (starts != ends OR JSONHas(sources, 'release')) AND NOT multiSearchAny(stream, ?)`, current)
	if err != nil {
		return fmt.Errorf("close the lost cluster's batches in ClickHouse: %w", err)
	}
	return nil
}

// removeOpenLetters deletes the rows of the letters that were open before a time. Such a letter is lost, or the
// sink is about to write it again. Its old row has the lost cluster's offset, which would outrank every new one.
func removeOpenLetters(ctx context.Context, tables driver.Conn, before time.Time) error {
	ctx = ch.Context(ctx, ch.WithSettings(ch.Settings{"mutations_sync": 2}))
	err := tables.Exec(ctx, "ALTER TABLE dead_letter_versions DELETE WHERE status = 'open' AND at < fromUnixTimestamp64Milli(toInt64(?))", before.UnixMilli())
	if err != nil {
		return fmt.Errorf("remove the lost cluster's open letters from ClickHouse: %w", err)
	}
	return nil
}
