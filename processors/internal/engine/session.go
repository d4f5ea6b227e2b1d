package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/processors/internal/core"
	"github.com/hookline/hookline/schemas"
)

const (
	// checkpointEvery is about how many calls' worth of time a crash repeats, and how long the
	// Kafka handler's output waits under load. Each checkpoint costs the brokers a transaction.
	checkpointEvery = 250 * time.Millisecond
	// positionEvery is for a partition whose events are all filtered out.
	positionEvery = 10 * time.Second
	// stalledAfter is how long a checkpoint may take before calls stop: their outcomes could be lost.
	stalledAfter = 2 * time.Second
	// surveyEvery is how often a partition looks at its failing routes, and whether its calls have become slow.
	surveyEvery = time.Second
)

// session serves a partition through one [txnWriter]. Fetches, writes and calls run beside it, and
// report back on channels.
type session struct {
	partition *partition
	core      *core.Core
	delivery  delivery
	writer    *txnWriter
	input     input
	// erased has the erasures that the core and the input were last given.
	erased *erasure.Set

	background sync.WaitGroup
	// writing is set during the writer's one write, whose result comes on written.
	writing bool
	written chan error
	// sealedLast is set if that write is the last checkpoint.
	sealedLast bool
	timer      *time.Timer
	wakeAt     time.Time
	// failing and held are as of the last survey.
	failing []schemas.FailingRoute
	held    []schemas.HeldSource
}

func newSession(p *partition, writer *txnWriter) *session {
	p.delivery.begin(p.core, writer.layout)
	return &session{
		partition: p, core: p.core, delivery: p.delivery, writer: writer, input: newInput(p, writer),
		written: make(chan error, 1), timer: time.NewTimer(0),
	}
}

// run returns nil after the last checkpoint.
func (s *session) run(revoked, deadline context.Context) (err error) {
	p := s.partition
	ctx, cancel := context.WithCancel(deadline)
	defer s.background.Wait()
	defer cancel()
	defer func() { err = errors.Join(err, p.localFault(s.delivery.withdraw())) }()
	defer context.AfterFunc(revoked, p.wake)()

	position := s.core.Position()
	s.background.Go(func() { s.input.reader.run(ctx, position) })
	if p.pending != nil {
		s.write(ctx, s.delivery.takeOutput(true))
	}
	s.survey()
	s.showStatus()
	if err := p.processor.report(ctx); err != nil {
		p.log.Debug("calls wait until the group confirms this member", "error", err)
	}
	surveys := time.NewTicker(surveyEvery)
	defer surveys.Stop()
	for {
		now := time.Now()
		mode := s.mode(revoked, now)
		if err := s.step(now, mode); err != nil {
			return p.localFault(err)
		}
		began, err := s.beginWrite(ctx, now, mode)
		if err != nil {
			return p.localFault(err)
		}
		if began {
			continue // there is room to read again
		}
		s.setTimer(now, mode)
		s.showStatus()
		if err := s.wait(ctx, surveys.C); err != nil {
			return err
		}
		if mode == draining && !s.writing && s.sealedLast {
			s.showStatus()
			return nil
		}
	}
}

func (s *session) mode(revoked context.Context, now time.Time) mode {
	switch p := s.partition; {
	case revoked.Err() != nil:
		return draining
	case p.processor.paused.Load():
		return paused
	case p.pending != nil && now.Sub(p.last.sealedAt) >= stalledAfter:
		return stalled
	}
	return active
}

// step reads and delivers all that it can without waiting.
func (s *session) step(now time.Time, mode mode) error {
	if why := s.partition.processor.repartitioned.Load(); why != nil {
		s.input.stop(*why)
	}
	if err := s.followErasures(now); err != nil {
		return err
	}
	if err := s.delivery.update(now, mode); err != nil || mode == draining {
		return err
	}
	s.followSources()
	if err := s.followRequests(now); err != nil {
		return err
	}
	defer s.input.fetchMore()
	for {
		if err := s.core.Advance(now, s.input.caughtUp()); err != nil {
			return err
		}
		if err := s.delivery.dispatch(now); err != nil || mode == paused {
			return err
		}
		if !s.writing && s.delivery.finishesFirst(s.partition.last, now) {
			return nil
		}
		read, err := s.input.readNext(now)
		if err != nil || !read {
			return err
		}
	}
}

// beginWrite writes a checkpoint if one is due, or else output if enough has gathered.
func (s *session) beginWrite(ctx context.Context, now time.Time, mode mode) (began bool, err error) {
	if s.writing {
		return false, nil
	}
	s.sealedLast = mode == draining && s.delivery.running() == 0
	due, needed := s.checkpointDue()
	checkpoint := s.sealedLast || needed && !now.Before(due)
	if checkpoint {
		if err := s.partition.seal(now, s.sealedLast); err != nil {
			return false, err
		}
	}
	output := s.delivery.takeOutput(checkpoint)
	if checkpoint || output != nil {
		s.write(ctx, output)
	}
	return s.writing, nil
}

// write adds output to the transaction, and commits it if a checkpoint is pending.
func (s *session) write(ctx context.Context, output []*kgo.Record) {
	checkpoint := s.partition.pending
	s.writing = true
	s.background.Go(func() {
		if checkpoint == nil {
			s.written <- s.writer.write(ctx, output)
		} else {
			s.written <- s.writer.commit(ctx, output, checkpoint)
		}
	})
}

func (s *session) checkpointDue() (due time.Time, needed bool) {
	last := s.partition.last
	switch s.core.Need() {
	case core.NeedNow:
		return last.sealedAt, true
	case core.NeedSoon:
		return s.delivery.checkpointDue(last, s.input.end-s.core.Position().Next), true
	case core.NeedPosition:
		return last.sealedAt.Add(positionEvery), true
	}
	return time.Time{}, false
}

// setTimer wakes the session when the core or a checkpoint is next due.
func (s *session) setTimer(now time.Time, mode mode) {
	var next time.Time
	if mode != draining { // or a retry that is due, and that step leaves alone, would make the loop spin
		next = s.core.Wake(s.input.caughtUp())
	}
	if due, needed := s.checkpointDue(); needed && !s.writing && (next.IsZero() || due.Before(next)) {
		next = due
	}
	if !next.IsZero() && !next.Equal(s.wakeAt) {
		s.wakeAt = next
		s.timer.Reset(next.Sub(now))
	}
}

// wait takes in the next thing that happens.
func (s *session) wait(ctx context.Context, surveys <-chan time.Time) error {
	p := s.partition
	select {
	case fetched := <-s.input.reader.results:
		return s.input.receive(fetched)
	case err := <-s.written:
		s.writing = false
		if err != nil || p.pending == nil {
			return err
		}
		if err := p.cache.Apply(p.pending.State, time.Now()); err != nil {
			return p.localFault(err)
		}
		return p.localFault(p.committed(time.Now()))
	case <-p.cache.Merged():
		return p.localFault(p.cache.ContinueMerging())
	case <-s.timer.C:
		s.wakeAt = time.Time{}
	case <-surveys:
		s.survey()
	case <-p.woken:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// showStatus shows the position and the waiting events of one moment, so that no event counts as both lag and waiting.
func (s *session) showStatus() {
	p := s.partition
	if p.pending == nil && s.core.Need() <= core.NeedPosition { // nothing but filtered events are uncommitted
		p.shown = p.coreStatus()
	}
	shown := p.shown
	shown.end, shown.status.Stopped, shown.failing, shown.held = s.input.end, s.input.stopped, s.failing, s.held
	p.status.set(shown)
}

// survey notes what is too costly to work out each time that the status is shown.
func (s *session) survey() {
	p := s.partition.processor
	s.failing, s.held = s.core.Failing(p.limiter.failing()), s.core.Held()
	for _, held := range s.held {
		p.heldLog.Do(func() {
			p.log.Warn("holding events from a source that the config lacks: add the source, or give its new name renamed_from, or run hookline sources forget", "source", held.Source)
		})
	}
}
