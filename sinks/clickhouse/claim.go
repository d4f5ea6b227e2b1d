package clickhouse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// claim names the offsets of one batch: by partition of its stream, from starts up to but not including ends.
//
// It is stored before the batch is inserted, and it is the sink's only position. Keeping it in
// ClickHouse, and not in group offsets, means that it cannot expire or be reset, and that an empty
// or restored database is filled from Kafka from just where it stands.
type claim struct {
	number       uint64
	starts, ends []int64
	plan         batchPlan
}

// empty reports whether there is nothing to insert, or to repeat.
func (c claim) empty() bool { return slices.Equal(c.starts, c.ends) && c.plan.Release == nil }

func (c claim) equal(other claim) bool {
	return c.number == other.number && slices.Equal(c.starts, other.starts) && slices.Equal(c.ends, other.ends) &&
		c.plan.encode() == other.plan.encode()
}

var errFenced = errors.New("another sink has written since this one did, or the database was replaced")

// latestClaim returns a stream's claim, whose number is 0 if it has none.
func (db *DB) latestClaim(ctx context.Context, stream string) (claim, error) {
	var c claim
	var plan string
	err := db.latest("sink_batches").QueryRow(ctx, "SELECT number, starts, ends, sources FROM sink_batches WHERE stream = ? ORDER BY rank DESC LIMIT 1", stream).
		Scan(&c.number, &c.starts, &c.ends, &plan)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return c, fmt.Errorf("read sink_batches: %w", err)
	}
	c.plan, err = parsePlan(plan)
	// A stored claim can also mark its stream as closed by having more ends than starts.
	if len(c.ends) > len(c.starts) {
		c.ends, c.plan.Closed = c.starts, true
	}
	return c, err
}

// claimAfter stores next if last is still the stream's claim. Of two sinks that try at once, as when
// a frozen one wakes, ClickHouse drops the second's row as a duplicate, and that one gets errFenced.
func (db *DB) claimAfter(ctx context.Context, stream string, last, next claim) error {
	held, err := db.latestClaim(ctx, stream)
	if err != nil {
		return err
	}
	if !held.equal(last) {
		return errFenced
	}
	token := claimToken(stream, next)
	// The second token is for a server that crashed having noted the first, but not stored its row.
	for _, token := range []string{token, token + time.Now().UTC().Format("/2006-01-02T15:04")} {
		err := db.insertClaim(ctx, stream, token, next)
		if err == nil {
			held, err = db.latestClaim(ctx, stream)
		}
		if err != nil || held.equal(next) {
			return err
		}
		if !held.equal(last) {
			break
		}
	}
	return errFenced
}

// confirmClaim waits until a majority of the replicas have a claim that was read. Its writer may have died before they had,
// and if the claim were lost after its batch was inserted, those records would be claimed and counted again.
// ClickHouse answers a repeated insert only once the first has its quorum.
func (db *DB) confirmClaim(ctx context.Context, stream string, c claim) error {
	replicated, err := db.isReplicated(ctx)
	if err != nil || !replicated || c.number == 0 {
		return err
	}
	if err := db.insertClaim(ctx, stream, claimToken(stream, c), c); err != nil {
		return err
	}
	held, err := db.latestClaim(ctx, stream)
	if err == nil && !held.equal(c) {
		return errFenced
	}
	return err
}

func claimToken(stream string, c claim) string { return fmt.Sprintf("%s/%d", stream, c.number) }

func (db *DB) insertClaim(ctx context.Context, stream, token string, c claim) error {
	return db.insert(ctx, "sink_batches", "stream, number, starts, ends, sources", token, func(batch driver.Batch) error {
		return batch.Append(stream, c.number, c.starts, c.ends, c.plan.encode())
	})
}

// insert makes one insert. See [DB.prepareInsert].
func (db *DB) insert(ctx context.Context, table, columns, token string, fill func(driver.Batch) error) error {
	batch, err := db.prepareInsert(ctx, table, columns, token, writeTimeout, fill)
	if err != nil {
		return err
	}
	return send(batch, table)
}

func send(batch driver.Batch, table string) error {
	if err := batch.Send(); err != nil {
		return fmt.Errorf("insert into %s: %w", table, err)
	}
	return nil
}

// prepareInsert fills an insert, which the caller sends or aborts. Repeated with the same token, it
// adds rows only to those of the table and its rollups that lack them. The server drops it if it is
// left unsent for timeout, whatever has become of this process.
func (db *DB) prepareInsert(ctx context.Context, table, columns, token string, timeout time.Duration, fill func(driver.Batch) error) (driver.Batch, error) {
	ctx = ch.Context(ctx, ch.WithSettings(ch.Settings{
		"insert_deduplicate":                                 1,
		"insert_deduplication_token":                         token,
		"deduplicate_blocks_in_dependent_materialized_views": 1,
		"async_insert":                                       0,
		"receive_timeout":                                    int(timeout.Seconds()),
		// The sink gives events.mentions, which ClickHouse would compute more slowly.
		"insert_allow_materialized_columns": 1,
		// A user's profile must not let a rollup fail in silence.
		"materialized_views_ignore_errors": 0,
		// A backlog of little traffic can span more than the default of 100 days.
		"max_partitions_per_insert_block": 0,
	}))
	batch, err := db.PrepareBatch(ctx, "INSERT INTO "+table+" ("+columns+")")
	if err == nil {
		err = fill(batch)
		if err == nil {
			return batch, nil
		}
		_ = batch.Abort() // it fails only for a batch that was sent
	}
	return nil, fmt.Errorf("insert into %s: %w", table, err)
}
