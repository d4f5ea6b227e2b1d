package ingress

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

// producers is the pair of Kafka clients that write to the events topic, with the topic's properties at the
// time they were made. A client assigns objects to the partitions that it knows, so a growth needs new
// clients.
type producers struct {
	// direct writes the events of open requests, and drain writes those from the spool.
	direct, drain *kgo.Client
	maxPayload    int64
	partitions    int
	growth        schemas.Growth
}

var errNoProducers = errors.New("waiting for Kafka and the topics, or for `hookline grow` to finish")

// resetProducers makes new producers for the topic after a growth. During a growth, the store has none.
func (in *Ingress) resetProducers(ctx context.Context, growth schemas.Growth) error {
	s := in.store
	if current := s.producers.Load(); current != nil && current.growth == growth {
		return nil
	}
	s.close()
	if growth.Step != "" {
		return nil
	}
	maxPayload, err := s.cluster.MaxPayload(ctx)
	if err != nil {
		return err
	}
	if err := in.setLimits(maxPayload); err != nil {
		return err
	}
	topic, err := s.cluster.Describe(ctx, s.topic)
	if err != nil {
		return err
	}
	p, err := in.newProducers(maxPayload, int(topic.Partitions), growth)
	s.producers.Store(p)
	return err
}

// replaceProducers swaps in new clients after Kafka has refused the old ones. A client that was denied a
// producer ID never asks for one again.
func (in *Ingress) replaceProducers(old *producers, maxPayload int64) {
	p, err := in.newProducers(maxPayload, old.partitions, old.growth)
	if err != nil {
		return // the same options have worked before
	}
	if in.store.producers.CompareAndSwap(old, p) {
		old.close()
	} else {
		p.close()
	}
}

func refusedForSize(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// refreshSizeLimit replaces the producers if the topic's max.message.bytes has changed. The sources keep their
// body limits, because a 413 is final, whereas an event that was spooled or got 503 is stored once the limit
// is restored.
func (in *Ingress) refreshSizeLimit(ctx context.Context) error {
	old := in.store.producers.Load()
	if old == nil {
		return errNoProducers
	}
	maxPayload, err := in.store.cluster.MaxPayload(ctx)
	if err != nil || maxPayload == old.maxPayload {
		return err
	}
	in.log.Warn("the events topic's max.message.bytes has changed", "from", old.maxRecord(), "to", maxPayload+kafka.Envelope)
	in.replaceProducers(old, maxPayload)
	return nil
}

// maxRecord is the most that one write may hold. The client takes no limit below 512 bytes.
func (p *producers) maxRecord() int64 { return max(p.maxPayload+kafka.Envelope, 512) }

// checkSize says why a record is too large for the topic, or returns nil.
func (p *producers) checkSize(record *kgo.Record) error {
	// These are upper bounds on Kafka's overhead for a batch of one record, and for each header.
	const batchFraming, headerFraming = 512, 10
	size := batchFraming + len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += headerFraming + len(header.Key) + len(header.Value)
	}
	if int64(size) > p.maxRecord() {
		return fmt.Errorf("an event needs %d bytes and the topics take %d: raise their max.message.bytes", size, p.maxRecord())
	}
	return nil
}

func (p *producers) close() {
	p.direct.Close()
	p.drain.Close()
}

func (in *Ingress) newProducers(maxPayload int64, partitions int, growth schemas.Growth) (p *producers, err error) {
	s, p := in.store, &producers{maxPayload: maxPayload, partitions: partitions, growth: growth}
	batch := kgo.ProducerBatchMaxBytes(int32(p.maxRecord()))
	p.direct, err = s.cluster.Client("ingress", batch, kgo.ProducerLinger(linger), kgo.RecordDeliveryTimeout(produceTimeout),
		kgo.MaxBufferedBytes(int(in.cfg.MaxBuffered)), kgo.MaxBufferedRecords(int(in.cfg.MaxBuffered/bytesPerBufferedRecord)))
	if err != nil {
		return nil, err
	}
	// The drain client sends nothing until a whole segment is buffered. A failed record then fails all later
	// records of its partition, so no event overtakes another.
	p.drain, err = s.cluster.Client("spool", batch, kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32))
	if err != nil {
		p.direct.Close()
		return nil, err
	}
	return p, nil
}

// connectIfMigrated makes the producers before the listener opens, if Kafka is ready. The ingress then either
// fails to start or can store its very first request.
func (in *Ingress) connectIfMigrated(ctx context.Context) error {
	cluster := in.store.cluster
	if !cluster.IsMigrated() {
		return nil
	}
	facts, err := cluster.Facts(ctx)
	if err == nil {
		err = in.resetProducers(ctx, kafka.GrowthOf(facts))
	}
	if kafka.Transient(err) {
		return nil
	}
	return err
}

// followGrowth replaces the producers at each growth until ctx ends. It fails if the topics' size limit is too
// low for a source.
func (in *Ingress) followGrowth(ctx context.Context) (failure error) {
	select {
	case <-in.store.cluster.Migrated():
	case <-ctx.Done():
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	in.store.cluster.FollowGrowth(ctx, func(growth schemas.Growth) {
		err := in.resetProducers(ctx, growth)
		for kafka.Transient(err) && retry.Sleep(ctx, time.Second) {
			err = in.resetProducers(ctx, growth)
		}
		if err != nil && ctx.Err() == nil {
			failure = err
			stop()
		}
	})
	return failure
}
