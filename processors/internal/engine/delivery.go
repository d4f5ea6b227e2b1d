package engine

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/processors/internal/core"
	"github.com/hookline/hookline/schemas"
)

// delivery is how one partition's events take effect. [callDelivery] calls a handler, and
// [outputDelivery] writes records in the checkpoint's transaction. Only the partition's goroutine uses it.
type delivery interface {
	// begin starts a session with a core, which may be the one of the session before.
	begin(c *core.Core, l layout)
	// update takes in the permits and results that have come since it was last called.
	update(now time.Time, mode mode) error
	// dispatch delivers the events that are ready, or asks the limiter for permits to.
	dispatch(now time.Time) error
	// readPast lets the core read on past routes that are stalled, and reports whether any were.
	readPast(now time.Time) bool
	// admitted names the record that an event came in, which output can use again.
	admitted(event *schemas.Event, record *kgo.Record)
	// withdraw gives back every permit that has not been used.
	withdraw() error
	// running counts the calls under way.
	running() int

	// checkpointDue is when outcomes that are not committed yet should be. backlog counts the unread events.
	checkpointDue(last checkpointTimes, backlog int64) time.Time
	// finishesFirst reports whether reading should stop, so that the events in hand finish before a checkpoint that is due.
	finishesFirst(last checkpointTimes, now time.Time) bool
	// takeOutput gives records for the open transaction: all that there are, or else none until enough have gathered.
	takeOutput(all bool) []*kgo.Record
	// sealed and committed follow the two steps of each checkpoint.
	sealed()
	committed()

	// transactional reports whether nothing takes effect outside a committed checkpoint.
	transactional() bool
	// interrupted follows a session that ended with err. It reports whether the next session can begin at once.
	interrupted(err error) (expected bool)
	// mayPark reports whether the partition may be kept, with no session, in case it comes back.
	mayPark() bool
	// abandon waits for the running calls and drops their results. The core is dropped next.
	abandon()
}

// mode is what a session may do at present.
type mode int

const (
	active   mode = iota
	stalled       // a checkpoint has hung, so the outcomes of more calls could be lost
	paused        // an operator has paused the processor
	draining      // the partition is being let go
)

// permits is a partition's connection to the processor's [callLimiter].
type permits struct {
	limiter   *callLimiter
	partition int32
	inbox     permitInbox
	// offering is set while the limiter may hold offers of this partition.
	offering bool
	offers   []core.Offer
}

func newPermits(p *partition) permits {
	inbox := permitInbox{granted: make(chan core.Permit, p.processor.Config.Concurrency), wake: p.wake}
	return permits{limiter: p.processor.limiter, partition: p.number, inbox: inbox}
}

// offer tells the limiter of what has become ready in the core, and of any other offers.
func (ps *permits) offer(c *core.Core, others ...core.Offer) {
	ps.offers = append(c.AppendOffers(ps.offers[:0]), others...)
	if len(ps.offers) > 0 {
		ps.offering = true
		ps.limiter.offer(ps.partition, ps.inbox, ps.offers)
	}
}

// each uses the permits that have been granted so far.
func (ps *permits) each(use func(core.Permit) error) error {
	for range len(ps.inbox.granted) {
		if err := use(<-ps.inbox.granted); err != nil {
			return err
		}
	}
	return nil
}

func (ps *permits) withdraw(c *core.Core) {
	if ps.offering {
		ps.offering = false
		ps.limiter.withdraw(ps.partition, ps.inbox)
		c.OffersWithdrawn()
	}
}
