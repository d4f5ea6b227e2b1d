package engine

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/processors/internal/core"
	"github.com/hookline/hookline/schemas"
)

const (
	// catchUpEvery spaces the checkpoints of a backlog. Its output is late anyway and a crash repeats
	// none of it, and an object that changes twice in a checkpoint takes one record of state.
	catchUpEvery  = time.Second
	backlogEvents = 10_000
)

// outputDelivery delivers events as an [Output]'s records. The transaction fences it, so it needs no lease.
type outputDelivery struct {
	processor *processor
	output    Output
	// rated is set if a rate is configured. Without one, output skips the limiter.
	rated   bool
	core    *core.Core
	permits permits
	mayEmit bool
	buffer  outputBuffer
	// lastRead is nearly always the next event to be emitted, and lastRecord is what it came in.
	lastRead   *schemas.Event
	lastRecord *kgo.Record
}

func newOutputDelivery(p *partition) delivery {
	return &outputDelivery{processor: p.processor, output: p.processor.Output, rated: p.processor.Config.Rate > 0, permits: newPermits(p)}
}

func (d *outputDelivery) begin(c *core.Core, l layout) {
	d.core, d.buffer.maxBytes = c, int(l.output.MaxMessageBytes())
}

func (d *outputDelivery) update(now time.Time, mode mode) error {
	d.mayEmit = mode == active || mode == stalled
	unused := false
	err := d.permits.each(func(permit core.Permit) error {
		defer d.permits.limiter.cancel(permit)
		if !d.mayEmit || !d.buffer.hasRoom() {
			unused = true
			return nil
		}
		return d.emit(permit, now)
	})
	if unused || !d.mayEmit {
		d.permits.withdraw(d.core) // so that the events are offered again
	}
	return err
}

func (d *outputDelivery) dispatch(now time.Time) error {
	if !d.mayEmit || !d.buffer.hasRoom() {
		return nil
	}
	if d.rated {
		d.permits.offer(d.core)
		return nil
	}
	for _, kind := range [...]core.Kind{core.Fresh, core.Retry, core.Urgent} {
		permit := core.Permit{Kind: kind}
		for d.core.Ready(permit) && d.buffer.hasRoom() {
			if err := d.emit(permit, now); err != nil {
				return err
			}
		}
	}
	return nil
}

// emit is a whole call, from its start to its outcome.
func (d *outputDelivery) emit(permit core.Permit, now time.Time) error {
	call, err := d.core.Start(permit, now)
	if err != nil {
		return err
	}
	var read *kgo.Record
	if call.Event == d.lastRead {
		read = d.lastRecord
		d.admitted(nil, nil)
	}
	record, err := d.output.Record(call.Event, read, call.Stale)
	traced := d.processor.traceOutput(&call, record)
	if err == nil {
		err = d.buffer.add(call.Event, record)
	}
	var failure *core.Failure
	if err != nil {
		failure = &core.Failure{Class: schemas.ClassPermanent, Error: err.Error()}
		d.processor.handlers.Load().redactFailure(failure, call.Event)
	}
	traced.end(failure)
	return d.core.Finish(call, failure, 0, now)
}

func (d *outputDelivery) admitted(event *schemas.Event, record *kgo.Record) {
	d.lastRead, d.lastRecord = event, record
}

// checkpointDue counts from the end of the last commit, since no output is written during one, however long it takes.
func (d *outputDelivery) checkpointDue(last checkpointTimes, backlog int64) time.Time {
	switch {
	case d.buffer.oneByOne > 0 && len(d.buffer.unwritten) > 0:
		return last.sealedAt
	case backlog > backlogEvents:
		return last.committedAt.Add(catchUpEvery)
	}
	return last.committedAt.Add(checkpointEvery)
}

func (d *outputDelivery) takeOutput(all bool) []*kgo.Record {
	if !all && d.buffer.bytes < writeAhead {
		return nil
	}
	return d.buffer.take()
}

func (d *outputDelivery) withdraw() error {
	d.permits.withdraw(d.core)
	return nil
}

func (d *outputDelivery) abandon() {
	d.permits.withdraw(d.core)
	d.admitted(nil, nil)
}

func (d *outputDelivery) committed()                 { d.buffer.committed() }
func (d *outputDelivery) interrupted(err error) bool { return d.buffer.aborted(err) }

func (*outputDelivery) finishesFirst(checkpointTimes, time.Time) bool { return false }

func (*outputDelivery) readPast(time.Time) bool { return false }
func (*outputDelivery) running() int            { return 0 }
func (*outputDelivery) sealed()                 {}
func (*outputDelivery) transactional() bool     { return true }
func (*outputDelivery) mayPark() bool           { return false }
