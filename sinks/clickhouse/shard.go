package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

// A stream is a series of claims. A topic of one shard has one stream, named by the topic and its ID, so
// that a topic that is made again is read from its start. Once the topic has more, shard 0 finishes that
// stream's batch and closes it, and each shard has a stream of its own, from where that one ended.

// shardStreams begins the name of each shard's stream.
func shardStreams(whole string) string { return whole + "/shard-" }

// recover finds the writer's stream, finishes its last batch, and returns the offsets to go on from.
func (w *writer) recover(ctx context.Context) ([]int64, error) {
	if err := w.migrate(ctx); err != nil {
		return nil, err
	}
	if err := w.openDeclared(ctx); err != nil {
		return nil, err
	}
	described, err := w.cluster.Describe(ctx, w.topic)
	if err != nil {
		return nil, err
	}
	w.topicStream = w.topic + "/" + described.ID
	if err := w.follow(ctx, w.topicStream); err != nil {
		return nil, err
	}
	if w.shard == 0 && !w.last.plan.Closed {
		from, err := w.catchUp(ctx, claim{})
		if err != nil || len(from) <= schemas.SinkShardPartitions {
			return from, err
		}
		if err := w.claim(ctx, claim{starts: from, ends: from, plan: batchPlan{Holds: w.holds, Closed: true}}); err != nil {
			return nil, err
		}
	}
	// The other shards wait until shard 0 has closed the topic's stream.
	for waits := 1; !w.last.plan.Closed; waits++ {
		w.progress.stored(nil)
		retry.Sleep(ctx, retry.Backoff(waits, 50*time.Millisecond, 2*time.Second))
		if err := w.follow(ctx, w.topicStream); err != nil {
			return nil, err
		}
	}
	w.sharded = true
	closedAt := w.within(w.last.starts)
	opening := claim{starts: closedAt, ends: closedAt}
	// The topic's stream read new records only while the topic had one shard, so its holds are all shard 0's.
	if w.shard == 0 {
		opening.plan.Holds = w.last.plan.Holds
	}
	if err := w.follow(ctx, fmt.Sprint(shardStreams(w.topicStream), w.shard)); err != nil {
		return nil, err
	}
	return w.catchUp(ctx, opening)
}

// follow makes stream the one that the writer claims in.
func (w *writer) follow(ctx context.Context, stream string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	w.stream = stream
	w.last, err = w.db.latestClaim(ctx, stream)
	return err
}

// first is the partition that the shard's lists of offsets begin with.
func (d *shardTask) first() int32 { return d.shard * schemas.SinkShardPartitions }

// within cuts the offsets of the writer's stream out of the whole topic's.
func (w *writer) within(offsets []int64) []int64 {
	if !w.sharded {
		return offsets
	}
	offsets = offsets[min(int(w.first()), len(offsets)):]
	return offsets[:min(schemas.SinkShardPartitions, len(offsets))]
}

// inTopic puts the offsets of the writer's stream at their partitions' places.
func (w *writer) inTopic(offsets []int64) []int64 {
	return slices.Concat(make([]int64, w.first()), offsets)
}
