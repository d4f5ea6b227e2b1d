package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	mathrand "math/rand/v2"
	"time"

	"github.com/hookline/hookline/processors/internal/core"
	"github.com/hookline/hookline/processors/internal/store"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/schemas"
)

// partition is what one processor keeps for a partition that it owns. It outlasts a failed [session], so
// that finished calls are not repeated. One goroutine runs it, through the states of an [ownership].
type partition struct {
	processor *processor
	number    int32
	log       *slog.Logger
	status    sharedStatus
	lease     lease
	woken     chan struct{}
	// These are guarded by the processor's lock.
	leaving  bool
	parkedAt time.Time

	cache    *store.Partition
	core     *core.Core
	delivery delivery
	// durable is the position of the last checkpoint known to be committed, and pending is one that
	// is not known to be.
	durable schemas.Position
	pending *core.Checkpoint
	last    checkpointTimes
	// shown is the status as of the durable checkpoint, and sealedStatus that of the pending one.
	shown, sealedStatus partitionStatus
	// requests are those that the core has followed.
	requests *requests
	// handlers has the sources that the core knows.
	handlers *handlers
}

type checkpointTimes struct{ sealedAt, committedAt time.Time }

func newPartition(owner *processor, number int32) *partition {
	p := &partition{processor: owner, number: number, log: owner.log.With("partition", number), woken: make(chan struct{}, 1)}
	p.delivery = owner.newDelivery(p)
	return p
}

// wake makes the partition's session look again at what it can do. Any goroutine may call it.
func (p *partition) wake() {
	select {
	case p.woken <- struct{}{}:
	default:
	}
}

// commitsAreSlow is true during a slow checkpoint, and for twice as long after it. Copying a backlog into the
// state must then wait, or on an overloaded machine it would take the time that the calls need.
func (p *partition) commitsAreSlow(now time.Time) bool {
	if p.pending != nil {
		return now.Sub(p.last.sealedAt) > checkpointEvery
	}
	took := p.last.committedAt.Sub(p.last.sealedAt)
	return took > checkpointEvery && now.Sub(p.last.committedAt) < 2*took
}

// unsaved reports whether letting go now would repeat a call. None starts after a clean checkpoint.
func (p *partition) unsaved() bool {
	if p.core == nil || p.delivery.transactional() || p.durable.Clean {
		return false
	}
	return p.pending != nil || p.delivery.running() > 0 || p.core.Need() >= core.NeedSoon
}

// restore leaves the partition with a core that follows from the committed state.
func (p *partition) restore(ctx context.Context, writer *txnWriter) (err error) {
	if p.cache == nil {
		p.cache, err = p.processor.engine.store.Partition(writer.layout.state.Name, p.number)
		if err != nil {
			p.cache = nil
			return err
		}
	}
	began, from := time.Now(), p.cache.Next()
	if err := writer.restore(ctx, p.cache); err != nil {
		return err
	}
	last, found, err := p.cache.Position()
	if err != nil {
		return err
	}
	is := func(position schemas.Position) bool {
		return p.core != nil && last.Owner == position.Owner && last.Sequence == position.Sequence
	}
	switch {
	case p.pending != nil && is(p.pending.Position): // only the answer was lost
		return p.committed(time.Now())
	case is(p.durable): // nobody else wrote, so the core still holds
		if p.pending != nil {
			p.pending = copyOf(p.pending)
		}
		return nil
	case !found:
		last, err = p.processor.firstPosition(ctx, writer.layout, p.number)
		if err != nil {
			return err
		}
	}
	p.dropCore()
	p.processor.checkPartitions(writer.layout.events.Partitions, last.Partitions)
	random := mathrand.New(mathrand.NewPCG(mathrand.Uint64(), 0))
	p.handlers = p.processor.handlers.Load()
	p.core, err = core.Restore(p.rules(writer.layout), p.cache, last, rand.Text(), random, time.Now())
	if err != nil {
		p.core = nil
		return err
	}
	p.durable, p.shown, p.requests = last, p.coreStatus(), &requests{}
	p.log.Debug("restored", "from", from, "to", p.cache.Next(), "took", time.Since(began), "clean", last.Clean)
	return nil
}

// process tells this run of the program from others.
var process = rand.Text()

func (p *partition) rules(l layout) core.Rules {
	cfg := p.processor.Config
	batch := cmp.Or(p.processor.Batch, &spec.Batch{})
	return core.Rules{
		BatchSize: batch.Size, BatchBytes: int(batch.Bytes),
		Processor: p.processor.Name, Process: process, Sources: p.handlers.sources, SkipStale: cfg.OnStale == spec.Skip, Settle: cfg.Settle, Window: cfg.DedupWindow,
		Refetch: cfg.OnStale == spec.Refetch, RefetchAll: cfg.Refetch == spec.RefetchAlways,
		Attempts: cfg.Retry.Attempts, FirstDelay: cfg.Retry.Initial, MaxDelay: cfg.Retry.Max,
		MaxWaiting: int64(cfg.MaxWaiting) / int64(l.events.Partitions), Transactional: p.delivery.transactional(),
	}
}

func (p *partition) seal(now time.Time, clean bool) error {
	expired, err := p.cache.Expired(p.durable.Clock, p.processor.Config.DedupWindow)
	if err != nil {
		return err
	}
	p.last.sealedAt, p.sealedStatus = now, p.coreStatus()
	p.delivery.sealed()
	p.pending, err = p.core.Seal(expired, clean)
	return err
}

// committed follows the commit of the pending checkpoint, once the cache holds it.
func (p *partition) committed(now time.Time) error {
	checkpoint := p.pending
	p.pending, p.durable, p.shown, p.last.committedAt = nil, checkpoint.Position, p.sealedStatus, now
	p.delivery.committed()
	p.processor.metrics.count(checkpoint.Outcomes)
	p.processor.traceOutcomes(checkpoint.Attempts)
	for i := range checkpoint.Dead {
		letter := &checkpoint.Dead[i]
		p.processor.deadLog.Do(func() {
			// The error's text can quote the payload, so it stays in the letter.
			p.log.Warn("dead letter: see hookline dlq list", "id", letter.ID, "source", letter.Event.Source, "event_id", letter.Event.ID, "error_class", letter.ErrorClass)
		})
	}
	return p.core.Committed(checkpoint, now)
}

func (p *partition) coreStatus() partitionStatus {
	s := partitionStatus{known: true, next: p.core.Position().Next}
	s.status.Waiting, s.status.WaitingBytes, s.status.OldestWaiting = p.core.Waiting()
	return s
}

// dropCore forgets all that is not committed, once no call of its own is running.
func (p *partition) dropCore() {
	p.delivery.abandon()
	p.core, p.pending = nil, nil
}

// release ends the ownership.
func (p *partition) release() {
	p.dropCore()
	if p.cache != nil {
		p.cache.Close()
	}
}

// localFault marks an error of the core or the cache, after which neither can be trusted.
func (p *partition) localFault(err error) error {
	if err == nil {
		return nil
	}
	p.dropCore()
	return errors.Join(err, p.cache.Discard())
}
