package clickhouse

import (
	"context"
	"fmt"
	"time"

	"github.com/hookline/hookline/schemas"
	tables "github.com/hookline/hookline/schemas/clickhouse"
)

// ClickHouse drops a repeated batch only while the first is among the table's latest blocks, whichever
// shards wrote them. So the shards together must not fill that window while a repeat can still come.
// Two rules see to it:
//
//   - A frozen sink's insert can come until it times out. Each shard keeps to a rate at which all of
//     them need longer than that to fill the window.
//   - A shard that has failed can repeat its batch days later. Once its claim is older than overdueAfter, the
//     others wait for it.
const (
	// unshardedInsertTimeout applies in a topic of one shard. An insert waits for the batch before it, and then is written.
	unshardedInsertTimeout = 2 * writeTimeout
	// shardInsertTimeout allows a table 166 blocks a second, or 5 GB of records.
	shardInsertTimeout = 45 * time.Second
	// insertTimeoutMargin covers the 5 s that the driver adds to the server's limit, and the server's own delay in noticing.
	insertTimeoutMargin = 15 * time.Second
	// overdueAfter outlasts the takeover of a killed sink's shards. With idleAfter, it is inside shardInsertTimeout.
	overdueAfter = 30 * time.Second
)

// insertTimeout is how long after it was begun an insert can reach the table.
func (w *writer) insertTimeout() time.Duration {
	if w.sharded {
		return shardInsertTimeout
	}
	return unshardedInsertTimeout
}

// window is what a writer knows of the other shards. The zero value knows nothing.
type window struct {
	// clearUntil is the earliest that a claim can become overdue.
	clearUntil time.Time
	// unshardedUntil is when the last insert of the closed stream has surely ended.
	unshardedUntil time.Time
}

// minInterval is the least time for a batch of that many blocks.
func (w *writer) minInterval(blocks int) time.Duration {
	if w.compacted {
		return 0
	}
	timeout := w.insertTimeout()
	if time.Now().Before(w.window.unshardedUntil) {
		timeout = unshardedInsertTimeout
	}
	// Each shard's first batch is sent with no wait, so one round of batches is taken off the window.
	round := blocks * int(schemas.SinkShards(w.partitions))
	return (timeout + insertTimeoutMargin) * time.Duration(round) / time.Duration(max(tables.DeduplicationWindow-round, round))
}

// mustWait reports whether a shard's batch is overdue, so that the writer must begin no other.
func (w *writer) mustWait(ctx context.Context) (bool, error) {
	asked := time.Now()
	if !w.sharded || w.compacted || asked.Before(w.window.clearUntil) {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// A rank ends with the server's time. A stream that was closed by its second claim had no batch.
	var unfinished, wholeLeft int64
	err := w.db.latest("sink_batches").QueryRow(ctx, `
		SELECT maxIf(age, stream != $1 AND busy), maxIf($3 - age, stream = $1 AND claims > 2) FROM (
			SELECT stream, argMax(starts != ends OR JSONHas(sources, 'release'), rank) AS busy, max(number) AS claims,
				toUnixTimestamp64Micro(now64(6)) - toInt64(bitNot(toUInt64(max(rank)))) AS age
			FROM sink_batches WHERE stream = $1 OR startsWith(stream, $2) GROUP BY stream)`,
		w.topicStream, shardStreams(w.topicStream), (unshardedInsertTimeout+insertTimeoutMargin).Microseconds()).Scan(&unfinished, &wholeLeft)
	if err != nil {
		return false, fmt.Errorf("read sink_batches: %w", err)
	}
	left := w.overdueAfter - time.Duration(unfinished)*time.Microsecond
	w.window = window{clearUntil: asked.Add(left), unshardedUntil: time.Now().Add(time.Duration(wholeLeft) * time.Microsecond)}
	return left <= 0, nil
}
