package engine

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/processors/internal/core"
	"github.com/hookline/hookline/schemas"
)

// input feeds the core, in one session, with the events that the processor selects.
type input struct {
	processor *processor
	partition *partition
	core      *core.Core
	reader    *reader
	// fetching is set while the reader owes a result.
	fetching bool
	unread   []*kgo.Record
	// end is where the events partition ended at the last fetch.
	end int64
	// stopped says why no more is read, and the way out.
	stopped string
	// mayRelease is set until no held event is left that could be decided about.
	mayRelease bool
	maxPayload int
	// erasedBeforeStart has the erasures that are older than the processor. It passes over their events.
	erasedBeforeStart *erasure.Set
}

func newInput(p *partition, writer *txnWriter) input {
	l := writer.layout
	return input{
		processor: p.processor, partition: p, core: p.core, fetching: true, mayRelease: true, end: p.core.Position().Next + 1,
		maxPayload: int(min(l.state.MaxMessageBytes(), l.dlq.MaxMessageBytes())) - kafka.Envelope,
		reader: &reader{
			processor: p.processor, client: writer.client, events: l.events, partition: p.number,
			gathers: p.processor.Batch != nil || p.delivery.transactional(),
			asked:   make(chan struct{}, 1), results: make(chan fetchResult),
		},
	}
}

func (in *input) fetchMore() {
	if len(in.unread) == 0 && !in.fetching {
		in.reader.asked <- struct{}{}
		in.fetching = true
	}
}

func (in *input) receive(fetched fetchResult) error {
	if fetched.err != nil {
		return fetched.err
	}
	// A reader that has stopped sends its next result unasked.
	in.unread, in.end, in.fetching = fetched.records, fetched.end, fetched.stopped != ""
	if fetched.first {
		in.stopped = ""
		in.core.MoveTo(fetched.next, in.reader.events.ID)
	} else if fetched.stopped != "" {
		in.stop(fetched.stopped)
	}
	return nil
}

func (in *input) stop(why string) {
	if in.stopped != why {
		in.stopped = why
		in.partition.log.Error("stopped reading: " + why)
	}
}

func (in *input) caughtUp() bool {
	return in.stopped != "" || !in.mayRelease && len(in.unread) == 0 && in.core.Position().Next >= in.end
}

// readNext gives the core one more event, if there is one and the core wants it. Events that were
// held come before those of the log.
func (in *input) readNext(now time.Time) (read bool, err error) {
	if in.stopped != "" {
		return false, nil
	}
	if in.mayRelease {
		return in.releaseNext(now)
	}
	if len(in.unread) == 0 || !in.wants(in.core.WantsInput, now) {
		return false, nil
	}
	read, err = in.admit(in.unread[0], now)
	if errors.Is(err, schemas.ErrNewerFormat) {
		in.stop(err.Error())
		return false, nil
	}
	if !read || err != nil {
		return false, err
	}
	in.unread = in.unread[1:]
	if len(in.unread) == 0 {
		in.unread = nil // lets go of the batch
	}
	return true, nil
}

// wants asks the core whether it wants an event, not counting those that are ready on stalled routes.
func (in *input) wants(wants func() bool, now time.Time) bool {
	if wants() {
		return true
	}
	return !in.partition.commitsAreSlow(now) && in.partition.delivery.readPast(now) && wants()
}

// releaseNext decides about the oldest held event that has become decidable.
func (in *input) releaseNext(now time.Time) (released bool, err error) {
	event, err := in.core.OldestHeld(in.decidable)
	if err != nil {
		return false, err
	}
	if event == nil {
		in.mayRelease = false
		return true, nil
	}
	if !in.wants(in.core.WantsReleased, now) {
		return false, nil
	}
	choice, fault := in.choose(event)
	if choice == undecided {
		return false, nil
	}
	if err := in.core.Release(event, now); err != nil || choice == passed {
		return true, err
	}
	return true, in.core.Admit(event, fault, now)
}
