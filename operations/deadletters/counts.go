package deadletters

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

const (
	// followEvery is the longest that a command waits for a role to notice a new record.
	followEvery = 250 * time.Millisecond
	// republishEvery tells commands that a role still follows the topic, so that its next counts are worth waiting for.
	republishEvery = time.Minute
	// countsPatience is how long a command waits for those, before it reads the whole topic itself.
	countsPatience = 2 * time.Second
)

// CountOpen counts each processor's open dead letters. The counts are never older than the call. It reads
// the whole topic only if this queue has no index yet, and no role has published counts that reach its end.
func (q *Queue) CountOpen(ctx context.Context) (map[string]int, error) {
	if !q.index.built.Load() {
		counts, found, err := q.publishedCounts(ctx)
		if found || err != nil {
			return counts, err
		}
	}
	counts := map[string]int{}
	err := q.index.read(ctx, q.inst.Cluster, func() {
		for _, open := range q.index.open {
			addCounts(counts, open)
		}
	})
	return counts, err
}

func addCounts(sum, counts map[string]int) {
	for processor, count := range counts {
		sum[processor] += count
	}
}

// publishedCounts finds counts that include every record that the topic has now. The records after older
// counts cannot be added to them: a letter's record does not say what its status was before.
func (q *Queue) publishedCounts(ctx context.Context) (counts map[string]int, found bool, err error) {
	cluster := q.inst.Cluster
	ends, err := cluster.Ends(ctx, cluster.Topics.DLQ())
	if err != nil {
		return nil, false, operations.ExplainMissingTopic(err)
	}
	var records int64
	for _, end := range ends {
		records += end
	}
	if records <= operations.BatchRecords {
		return nil, false, nil // reading so few takes less time than waiting
	}
	erased, err := q.inst.Erased(ctx)
	if err != nil {
		return nil, false, err
	}
	for deadline := time.Now().Add(countsPatience); ; {
		commits, err := cluster.GroupOffsets(ctx, cluster.Topics.DeadLetterCountsGroup())
		if err != nil {
			return nil, false, err
		}
		counts, complete, followed := map[string]int{}, true, true
		for partition, end := range ends {
			commit, _ := commits.Lookup(cluster.Topics.DLQ(), int32(partition))
			var published schemas.DeadLetterCounts
			err := json.Unmarshal([]byte(commit.Metadata), &published)
			complete = complete && err == nil && commit.At >= end && published.Erasures >= len(erased.All())
			followed = followed && time.Since(published.At) < 2*republishEvery
			addCounts(counts, published.Open)
		}
		if complete || !followed || time.Now().After(deadline) {
			return counts, complete, nil
		}
		if !retry.Sleep(ctx, followEvery/5) {
			return nil, false, ctx.Err()
		}
	}
}

// Follow keeps the index up to date and publishes its counts for [Queue.CountOpen], until the queue is closed.
// Any number of processes may do so, since each count comes with the offset up to which it is true.
func (q *Queue) Follow() {
	ctx := q.index.closed
	var published coverage
	var publishedAt time.Time
	for fails := 0; retry.Sleep(ctx, retry.Backoff(fails+1, followEvery, 5*time.Second)); {
		// Asking first keeps the index unlocked while nothing changes, or while Kafka does not answer.
		changed, err := q.changedSince(ctx, published)
		if err == nil && (changed || time.Since(publishedAt) >= republishEvery) {
			published, err = q.publish(ctx)
			publishedAt = time.Now()
		}
		fails++
		if err == nil { // after a failure, commands count for themselves and report what is wrong
			fails = 0
		}
	}
}

// coverage is what counts have taken in.
type coverage struct {
	next   []int64
	erased *erasure.Set
}

func (q *Queue) changedSince(ctx context.Context, counted coverage) (bool, error) {
	ends, err := q.inst.Cluster.Ends(ctx, q.inst.Cluster.Topics.DLQ())
	if err != nil {
		return false, err
	}
	erased, err := q.inst.Erased(ctx)
	return erased != counted.erased || !slices.Equal(ends, counted.next), err
}

func (q *Queue) publish(ctx context.Context) (counted coverage, err error) {
	cluster := q.inst.Cluster
	offsets := kadm.Offsets{}
	err = q.index.read(ctx, cluster, func() {
		counted = coverage{slices.Clone(q.index.next), q.index.erased}
		for partition, open := range q.index.open {
			counts := schemas.DeadLetterCounts{At: time.Now(), Erasures: len(q.index.erased.All()), Open: open}
			offsets.Add(kadm.Offset{Topic: cluster.Topics.DLQ(), Partition: int32(partition), At: counted.next[partition], LeaderEpoch: -1, Metadata: counts.Metadata()})
		}
	})
	if err == nil {
		err = cluster.Admin.CommitAllOffsets(ctx, cluster.Topics.DeadLetterCountsGroup(), offsets)
	}
	if err != nil {
		return coverage{}, err
	}
	return counted, nil
}
