package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/processors/internal/core"
	"github.com/hookline/hookline/schemas"
)

// callDelivery delivers events by calling a handler. A call takes effect whether or not its outcome
// is committed, so calls start only while this process can expect to commit them.
type callDelivery struct {
	processor *processor
	lease     *lease
	wake      func()
	core      *core.Core
	permits   permits
	// mayCall is as of the last update.
	mayCall bool
	// marked are started, and wait for the crash guard's mark to be committed.
	marked   []permittedCall
	launched int
	results  chan result
	solo     soloCall
	// largeBatchTook is how long the last call took, if it was a large batch that succeeded, or else zero.
	largeBatchTook time.Duration
}

type permittedCall struct {
	permit core.Permit
	call   core.Call
}

type result struct {
	permittedCall
	failure *core.Failure
	latency time.Duration
	at      time.Time
}

func newCallDelivery(p *partition) delivery {
	return &callDelivery{processor: p.processor, lease: &p.lease, wake: p.wake, permits: newPermits(p), results: make(chan result, 64)}
}

func (d *callDelivery) begin(c *core.Core, _ layout) { d.core = c }

func (d *callDelivery) update(now time.Time, mode mode) error {
	for range len(d.results) {
		if err := d.finish(<-d.results); err != nil {
			return err
		}
	}
	leased := d.lease.holds(now)
	d.mayCall = mode == active && leased
	var err error
	if d.mayCall {
		err = d.permits.each(func(permit core.Permit) error { return d.start(permit, now) })
	} else {
		err = d.withdraw()
	}
	if err != nil || mode == draining || !leased {
		return err
	}
	// This goes on through a pause, since the mark of a solo call must not stand without its call.
	return d.advanceSolo(now)
}

func (d *callDelivery) dispatch(time.Time) error {
	if !d.mayCall {
		return nil
	}
	for len(d.marked) > 0 && d.core.MayLaunch(d.marked[0].call) {
		d.launch(d.marked[0])
		d.marked = slices.Delete(d.marked, 0, 1)
	}
	d.permits.offer(d.core, d.soloOffer()...)
	return nil
}

func (d *callDelivery) start(permit core.Permit, now time.Time) error {
	if permit.Kind == core.Solo {
		d.solo = soloCall{stage: soloPermitted, permit: permit}
		return nil
	}
	limiter := d.processor.limiter
	if !d.core.Ready(permit) {
		d.core.Unused(permit)
		limiter.refund(permit)
		return nil
	}
	call, err := d.core.Start(permit, now)
	if err == nil {
		err = d.core.Fill(&call, permit, func(route schemas.Route) bool { return limiter.mixes(route, permit.Route) }, now)
	}
	switch {
	case err != nil:
		limiter.cancel(permit)
	case d.core.MayLaunch(call):
		d.launch(permittedCall{permit, call})
	default:
		d.marked = append(d.marked, permittedCall{permit, call})
	}
	return err
}

// launch ends the call's permit on the call's own goroutine, so that the next call need not wait for this partition.
func (d *callDelivery) launch(c permittedCall) {
	d.launched++
	p, lease := d.processor, d.lease.context()
	p.launch(lease, c.call, func(failure *core.Failure, began time.Time) {
		now := time.Now()
		if failure != nil && lease.Err() != nil { // neither the event nor the handler is at fault
			failure = &core.Failure{Class: schemas.ClassUnreachable, Error: errLeaseLapsed.Error(), Deferred: true}
			p.limiter.cancel(c.permit)
		} else {
			p.endCall(c, failure, now)
		}
		p.metrics.latency.Observe(now.Sub(began).Seconds())
		d.results <- result{permittedCall: c, failure: failure, latency: now.Sub(began), at: now}
		d.wake()
	})
}

func (p *processor) endCall(c permittedCall, failure *core.Failure, now time.Time) {
	breakerOpened := p.limiter.end(c.permit, c.call, failure, now)
	if breakerOpened {
		p.wake() // each partition can now read past the failing routes
	}
}

func (d *callDelivery) finish(r result) error {
	d.launched--
	if r.permit.Kind == core.Solo {
		d.solo.stage = soloReturned
	}
	d.largeBatchTook = 0
	if r.failure == nil && len(r.call.More)+1 >= largeBatch {
		d.largeBatchTook = r.latency
	}
	return d.core.Finish(r.call, r.failure, r.latency, r.at)
}

func (d *callDelivery) readPast(now time.Time) bool { return d.processor.limiter.readPast(d.core, now) }

func (d *callDelivery) withdraw() error {
	d.permits.withdraw(d.core)
	if d.solo.stage == soloOffered || d.solo.stage == soloPermitted {
		d.endSolo()
	}
	var errs []error
	for _, c := range d.marked {
		d.processor.limiter.cancel(c.permit)
		errs = append(errs, d.core.Unstart(c.call, time.Now()))
	}
	d.marked = nil
	return errors.Join(errs...)
}

func (d *callDelivery) abandon() {
	_ = d.withdraw() // an error is the core's, which is dropped anyway
	for ; d.launched > 0; d.launched-- {
		<-d.results
	}
	d.endSolo()
}

func (d *callDelivery) checkpointDue(last checkpointTimes, _ int64) time.Time {
	if d.solo.stage == soloReturned {
		return last.sealedAt // the next solo call waits for this one's outcome
	}
	if d.batchesAreQuick() && (d.launched > 0 || d.core.HasReadAhead()) {
		return last.sealedAt.Add(checkpointEvery + 2*quickBatch) // for the running batch and the one that is ready
	}
	return last.sealedAt.Add(checkpointEvery)
}

const (
	// largeBatch is the number of events from which a call is worth waiting for, if it takes less than quickBatch.
	largeBatch = 32
	quickBatch = 500 * time.Millisecond
)

// batchesAreQuick reports whether a checkpoint should wait for the calls in hand. It copies each unfinished event into the
// state, which with large batches would be most events, at twice the cost of delivering them. Waiting leaves the places
// of all but the last running call empty for a while, so those must add up to little time.
func (d *callDelivery) batchesAreQuick() bool {
	leftEmpty := d.largeBatchTook * time.Duration(d.launched-1)
	return d.mayCall && d.largeBatchTook > 0 && d.largeBatchTook < quickBatch && leftEmpty < 2*quickBatch
}

func (d *callDelivery) finishesFirst(last checkpointTimes, now time.Time) bool {
	return d.batchesAreQuick() && d.core.Need() == core.NeedSoon && now.Sub(last.sealedAt) >= checkpointEvery
}

func (d *callDelivery) sealed() {
	if d.solo.stage == soloReturned {
		d.solo.stage = soloSealed
	}
}

func (d *callDelivery) committed() {
	if d.solo.stage == soloSealed {
		d.endSolo()
	}
}

func (d *callDelivery) running() int { return d.launched }

// A parked partition would keep every other solo call of the process waiting.
func (d *callDelivery) mayPark() bool { return !d.solo.holdsTurn() }

func (*callDelivery) admitted(*schemas.Event, *kgo.Record) {}
func (*callDelivery) takeOutput(bool) []*kgo.Record        { return nil }
func (*callDelivery) transactional() bool                  { return false }
func (*callDelivery) interrupted(error) bool               { return false }
