package state

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// flushBytes is how much of a copy is held in memory before it is written.
const flushBytes = 16 << 20

// Splitter spreads state from From partitions over To, which is a multiple of From. Each new partition
// (a child) takes its objects from one old partition (its parent).
type Splitter struct {
	Cluster  *kafka.Cluster
	From, To int32
}

// parentState is an old partition of a processor's state, with its earlier owners fenced.
type parentState struct {
	*Splitter
	// txnWriter writes in transactions, under the ID of the partition's owner.
	txnWriter *kgo.Client
	topic     string
	number    int32
	end       int64

	position *schemas.Position
	// moving holds, by serial, the new partition of each unfinished event that belongs in one.
	moving map[int64]int32
}

// openParent fences a partition's earlier owners and reads it once. The caller closes its txnWriter.
func (s *Splitter) openParent(ctx context.Context, processor string, number int32) (_ *parentState, err error) {
	p := &parentState{Splitter: s, topic: s.Cluster.Topics.State(processor), number: number, moving: map[int64]int32{}}
	p.txnWriter, err = s.Cluster.Client("grow", kgo.TransactionalID(s.Cluster.Topics.Ledger(processor, number)),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(2*schemas.PackBytes))
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.txnWriter.Close()
		}
	}()
	if _, _, err := p.txnWriter.ProducerID(ctx); err != nil {
		return nil, fmt.Errorf("fence earlier owners: %w", err)
	}
	ends, err := s.Cluster.Ends(ctx, p.topic)
	if err != nil {
		return nil, err
	}
	p.end = ends[number]
	for record, err := range p.records(ctx) {
		if err == nil {
			err = p.apply(record)
		}
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *parentState) records(ctx context.Context) iter.Seq2[*kgo.Record, error] {
	from, to := make([]int64, p.number+1), make([]int64, p.number+1)
	to[p.number] = p.end
	return p.Cluster.ScanRange(ctx, p.topic, from, to)
}

func (p *parentState) apply(record *kgo.Record) error {
	switch key := record.Key; {
	case len(key) == 0:
		return fmt.Errorf("topic %s has a record with no key: hookline did not write it", p.topic)
	case key[0] == schemas.StatePosition:
		position, err := schemas.ParsePosition(record.Value)
		p.position = &position
		return err
	case key[0] == schemas.StateEvent && record.Value == nil:
		delete(p.moving, schemas.KeyNumber(key))
	case key[0] == schemas.StateEvent:
		event, err := schemas.DecodeEvent(record.Value)
		home := partitionOf(event.AppendKey(nil), int(p.To))
		if home != p.number && home%p.From == p.number {
			p.moving[schemas.KeyNumber(key)] = home
		}
		return err
	}
	return nil
}

// HasUnread reports whether a partition's last checkpoint is short of end. It fences the partition's owners.
func (s *Splitter) HasUnread(ctx context.Context, processor string, number int32, end int64) (bool, error) {
	p, err := s.openParent(ctx, processor, number)
	if err != nil {
		return false, err
	}
	p.txnWriter.Close()
	return p.position != nil && p.position.Next < end, nil
}

// Split gives a parent's children its state. The parent's own position changes last, and so says
// whether this is done.
func (s *Splitter) Split(ctx context.Context, processor string, number int32) error {
	p, err := s.openParent(ctx, processor, number)
	if err != nil {
		return err
	}
	defer p.txnWriter.Close()
	if p.position == nil || p.position.Partitions == s.To {
		return nil
	}
	p.position.Partitions, p.position.Owner, p.position.Sequence = s.To, rand.Text(), 0
	if err := p.fillChildren(ctx); err != nil {
		return err
	}
	var records []*kgo.Record
	for serial := range p.moving {
		records = append(records, &kgo.Record{Key: schemas.SerialKey(schemas.StateProgress, serial)}, &kgo.Record{Key: schemas.SerialKey(schemas.StateEvent, serial)})
	}
	records = append(records, p.position.Record())
	for _, record := range records {
		record.Topic, record.Partition = p.topic, number
	}
	if err := p.txnWriter.BeginTransaction(); err != nil {
		return err
	}
	if err := p.txnWriter.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	return p.txnWriter.EndTransaction(ctx, kgo.TryCommit)
}

// fillChildren copies every ID and version to every child, since a hash does not tell its object: the
// surplus expires. An unfinished event goes to one child, under its serial, which the children's own
// go on from.
func (p *parentState) fillChildren(ctx context.Context) error {
	topic, err := p.Cluster.Describe(ctx, p.topic)
	if err != nil {
		return err
	}
	client, err := p.Cluster.Client("grow", kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(math.MaxInt32), kgo.ProducerBatchMaxBytes(topic.MaxMessageBytes()))
	if err != nil {
		return err
	}
	defer client.Close()
	// A promise that fails aborts what is buffered behind it, so that no child has a hole.
	failure, size := kgo.AbortingFirstErrPromise(client), 0
	flush := func() error {
		if err := client.Flush(ctx); err != nil {
			return err
		}
		size = 0
		return failure.Err()
	}
	put := func(child int32, record *kgo.Record) {
		const overhead = 256
		size += len(record.Value) + overhead
		client.Produce(ctx, &kgo.Record{Topic: p.topic, Partition: child, Key: record.Key, Value: record.Value}, failure.Promise())
	}
	putAll := func(record *kgo.Record) {
		for child := p.number + p.From; child < p.To; child += p.From {
			put(child, record)
		}
	}
	for record, err := range p.records(ctx) {
		if err == nil && size >= flushBytes {
			err = flush()
		}
		if err != nil {
			return err
		}
		switch record.Key[0] {
		case schemas.StateOwner, schemas.StatePosition:
		case schemas.StateEvent, schemas.StateProgress:
			if child, moves := p.moving[schemas.KeyNumber(record.Key)]; moves {
				put(child, record)
			}
		default:
			putAll(record)
		}
	}
	position := *p.position
	position.Next = 0
	putAll(position.Record())
	return flush()
}
