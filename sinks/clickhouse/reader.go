package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
)

const (
	// linger keeps rows within a second of their records, at two parts a second, which ClickHouse
	// merges with ease.
	linger = 500 * time.Millisecond
	// batchBytes is about 9,000 Stripe events or 200,000 attempts: enough to dwarf the cost of a claim.
	// A batch goes over it by one record at most.
	batchBytes = 32 << 20
	// recordOverhead is what a decoded record and its headers take beside its value.
	recordOverhead = 1 << 10
)

// reader cuts a shard's committed records into batches.
type reader struct {
	client *kgo.Client
	first  int32
	// next is, by partition from first, the offset after the last record that was put in a batch.
	next []int64
	// fetched is what the last poll gave and no batch has taken.
	fetched []*kgo.Record
}

func newReader(cluster *kafka.Cluster, t table, first int32, from []int64) (*reader, error) {
	offsets := map[int32]kgo.Offset{}
	for p, offset := range from {
		offsets[first+int32(p)] = kgo.NewOffset().At(offset)
	}
	// Retention overtaking the reader must be an error. A compacted topic loses nothing by it.
	reset := kgo.NoResetOffset()
	if t.compacted {
		reset = kgo.NewOffset().AtStart()
	}
	client, err := cluster.Client("sink", kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.topic: offsets}),
		kgo.ConsumeResetOffset(reset),
		// A range can end with a transaction's marker, so markers must be seen too.
		kgo.KeepControlRecords(),
		// These count compressed bytes, for each broker, and JSON shrinks tenfold.
		kgo.FetchMaxBytes(4<<20), kgo.FetchMaxPartitionBytes(1<<20))
	if err != nil {
		return nil, err
	}
	return &reader{client: client, first: first, next: slices.Clone(from)}, nil
}

// gather returns the next batch's records, and moves next past them. It returns none if idle passes first.
func (r *reader) gather(ctx context.Context, idle time.Duration) ([]*kgo.Record, error) {
	var records []*kgo.Record
	deadline, size := time.Now().Add(idle), 0
	for size < batchBytes {
		if len(r.fetched) == 0 {
			if time.Now().After(deadline) {
				break
			}
			if err := r.poll(ctx, deadline); err != nil {
				return nil, err
			}
			continue
		}
		if size == 0 {
			deadline = time.Now().Add(linger)
		}
		record := r.fetched[0]
		r.fetched[0], r.fetched = nil, r.fetched[1:]
		r.next[record.Partition-r.first] = record.Offset + 1
		size += len(record.Value) + recordOverhead
		if !record.Attrs.IsControl() {
			records = append(records, record)
		}
	}
	return records, nil
}

func (r *reader) poll(ctx context.Context, deadline time.Time) error {
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	fetches := r.client.PollFetches(waiting)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, failure := range fetches.Errors() {
		if failure.Topic != "" || waiting.Err() == nil {
			return fmt.Errorf("read topic %s, partition %d: %w", failure.Topic, failure.Partition, failure.Err)
		}
	}
	r.fetched = fetches.Records()
	return nil
}
