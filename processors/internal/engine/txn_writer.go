package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/processors/internal/core"
	"github.com/hookline/hookline/processors/internal/store"
	"github.com/hookline/hookline/schemas"
)

const (
	// transactionTimeout outlasts a leader election. It is also how long a dead owner's open
	// transaction can hold up readers if no new owner ends it.
	transactionTimeout = 30 * time.Second
	// batchBytes keeps batches near what consumers expect, though a topic allows one large event.
	batchBytes = 768 << 10
)

// txnWriter writes one partition's checkpoints, under a transactional ID that fences earlier owners.
// After any error it must be closed.
type txnWriter struct {
	cluster   *kafka.Cluster
	client    *kgo.Client
	layout    layout
	partition int32
	begun     bool
}

// refusal is an error by which the output topic turned down a record for what it is.
type refusal struct{ error }

func openTxnWriter(cluster *kafka.Cluster, l layout, processor string, partition int32) (*txnWriter, error) {
	client, err := cluster.Client("processor", append(readOptions(),
		kgo.TransactionalID(cluster.Topics.Ledger(processor, partition)),
		kgo.TransactionTimeout(transactionTimeout),
		kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.RecordPartitioner(partitioner{l}),
		kgo.ProducerBatchMaxBytesFn(func(name string) int32 {
			for _, topic := range []kafka.Topic{l.attempts, l.dlq, l.output} {
				if topic.Name == name && name != "" {
					return max(topic.MaxMessageBytes(), 512) // the least that the client takes
				}
			}
			return l.state.MaxMessageBytes()
		}))...)
	return &txnWriter{cluster: cluster, client: client, layout: l, partition: partition}, err
}

// partitioner places state and attempts by number, and the rest by key.
type partitioner struct{ layout layout }

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	if topic == p.layout.state.Name || topic == p.layout.attempts.Name {
		return kgo.ManualPartitioner().ForTopic(topic)
	}
	return kgo.StickyKeyPartitioner(nil).ForTopic(topic)
}

// restore fences earlier owners and brings the cache up to all that they committed.
func (w *txnWriter) restore(ctx context.Context, cache *store.Partition) error {
	// Reading committed records reaches this one only when every earlier transaction has ended.
	owner := &kgo.Record{Topic: w.layout.state.Name, Partition: w.partition, Key: []byte{schemas.StateOwner}, Value: []byte(rand.Text())}
	if err := w.transact(ctx, []*kgo.Record{owner}); err != nil {
		return err
	}
	if err := cache.ClearIfOutdated(w.layout.state.ID, owner.Offset, time.Now().Add(-w.layout.state.TombstoneRetention()/2)); err != nil {
		return err
	}
	from, to := make([]int64, w.partition+1), make([]int64, w.partition+1)
	from[w.partition], to[w.partition] = cache.Next(), owner.Offset
	var records []*kgo.Record
	size := 0
	for record, err := range w.cluster.ScanRange(ctx, w.layout.state.Name, from, to) {
		if err != nil {
			return err
		}
		records = append(records, record)
		const overhead = 128
		size += len(record.Value) + overhead
		if size >= 2*batchBytes {
			if err := cache.Apply(records, time.Now()); err != nil {
				return err
			}
			records, size = nil, 0
		}
	}
	return cache.Apply(append(records, owner), time.Now())
}

// commit writes the rest of a handler's output and a checkpoint, and leaves each state record's offset in it.
func (w *txnWriter) commit(ctx context.Context, output []*kgo.Record, checkpoint *core.Checkpoint) error {
	records := output
	for _, pack := range checkpoint.Attempts {
		record := pack.Record(w.layout.attempts.Name)
		record.Partition = w.partition % w.layout.attempts.Partitions
		records = append(records, record)
	}
	for i := range checkpoint.Dead {
		records = append(records, checkpoint.Dead[i].Record(w.layout.dlq.Name))
	}
	for _, record := range checkpoint.State {
		record.Topic, record.Partition = w.layout.state.Name, w.partition
	}
	return w.transact(ctx, append(records, checkpoint.State...))
}

// transact writes the last records of a transaction, and commits it.
func (w *txnWriter) transact(ctx context.Context, records []*kgo.Record) error {
	if err := w.write(ctx, records); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	w.begun = false
	if err := w.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("commit a checkpoint: %w", err)
	}
	return nil
}

// write adds records to the transaction, which it begins if need be.
func (w *txnWriter) write(ctx context.Context, records []*kgo.Record) error {
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	if !w.begun {
		// BeginTransaction would load the producer ID with no regard for ctx.
		if _, _, err := w.client.ProducerID(ctx); err != nil {
			return fmt.Errorf("fence earlier owners: %w", err)
		}
		if err := w.client.BeginTransaction(); err != nil {
			return fmt.Errorf("begin a transaction: %w", err)
		}
		w.begun = true
	}
	// Flush and EndTransaction succeed even after a record has failed.
	var once sync.Once
	var failed error
	promise := func(record *kgo.Record, err error) {
		if err != nil {
			once.Do(func() { failed = w.explain(record, err) })
		}
	}
	size := 0
	for i, record := range records {
		size += len(record.Value)
		w.client.Produce(context.Background(), record, promise)
		if i+1 < len(records) && size+len(records[i+1].Value) <= batchBytes {
			continue
		}
		if err := w.client.Flush(ctx); err != nil {
			return fmt.Errorf("write a checkpoint: %w", err)
		}
		size = 0
		if failed != nil {
			return failed
		}
	}
	return nil
}

func (w *txnWriter) explain(record *kgo.Record, err error) error {
	err = fmt.Errorf("write to topic %s: %w", record.Topic, err)
	if record.Topic == w.layout.output.Name &&
		(errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.InvalidRecord)) {
		return refusal{err}
	}
	return err
}

// copyOf gives a checkpoint fresh records: a closed client may still be failing the old ones.
func copyOf(checkpoint *core.Checkpoint) *core.Checkpoint {
	again := *checkpoint
	again.State = make([]*kgo.Record, len(checkpoint.State))
	for i, record := range checkpoint.State {
		again.State[i] = &kgo.Record{Key: record.Key, Value: record.Value}
	}
	return &again
}
