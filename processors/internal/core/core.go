// Package core decides, for one partition of one processor, which events are called, in what
// order, and when. It does no I/O and reads no clock, so that a seed can replay any history.
//
// Its driver feeds it events ([Core.Admit]), time ([Core.Advance]) and results ([Core.Finish]), takes
// the calls ([Core.Start]) that the [Scheduler] permits, and commits what [Core.Seal] gives as one transaction.
package core

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/schemas"
)

// Rules are a processor's settings, as they bear on one partition.
type Rules struct {
	Processor string
	// Process differs from one start of the process to the next.
	Process string
	// Sources gives a source's current name, by that name or by its first.
	Sources   map[string]string
	SkipStale bool
	// Refetch marks the events whose own copy of the object may not be the latest, and RefetchAll every one.
	Refetch, RefetchAll bool
	Settle              time.Duration
	// Window is how long IDs and versions are kept.
	Window time.Duration
	// Attempts, FirstDelay and MaxDelay are the retry schedule.
	Attempts             int
	FirstDelay, MaxDelay time.Duration
	// MaxWaiting is this partition's share of the cap on waiting bytes.
	MaxWaiting int64
	// BatchSize and BatchBytes are the most events and payload in one call. A size of 0 means one event.
	BatchSize, BatchBytes int
	// Transactional is set if a call takes effect only through the checkpoint. Then nothing has
	// to be committed ahead of a call.
	Transactional bool
}

// Committed is the state as of the last committed checkpoint.
type Committed interface {
	// Seen gives the expiry of an identity in Unix seconds, or 0.
	Seen(identity schemas.Hash) (int64, error)
	// Highest gives an object's highest version, or the zero value.
	Highest(object schemas.Hash) (schemas.Highest, error)
	// Value gives a copy of the value under a [schemas.SerialKey].
	Value(key []byte) ([]byte, error)
	// EachProgress calls visit with each unfinished event, by rising serial, until it fails.
	EachProgress(visit func(serial int64, progress schemas.Progress) error) error
}

// Core is one partition's decisions. It is not safe for concurrent use.
type Core struct {
	rules     Rules
	committed Committed
	random    *rand.Rand

	position schemas.Position
	// durable is the Sequence of the last committed checkpoint, and durableNext its Next.
	durable, durableNext int64
	// announced is set while the last checkpoint is not Clean, which tells a later owner that this
	// one may have made calls. None can start until then.
	announced bool
	// awaited is the Sequence of the last checkpoint that a call or a filter waits for.
	awaited int64
	// written is the latest time at which a record that was read had been written to the log.
	written time.Time
	// clockAhead is set when an event claims to have been received later than now.
	clockAhead bool
	// open gathers changes, while sealed, if not nil, is being committed.
	open, sealed, spare *changes

	entries pool[entry]
	details pool[detail]
	lanes   pool[lane]
	// objects finds the lanes.
	objects   map[schemas.Hash]ref
	waiting   waitingList
	turn      int64
	lastGroup group

	routes routes

	// The head of each lane is running, ready on its route, or in one of these.
	suspects queue[*entry]
	blocked  queue[*entry]
	sleeping dueHeap
	// givenUp are about to become dead letters, wherever they stand in their lanes.
	givenUp queue[*entry]

	settling queue[arrival]
	// unsettled has, by lane, the events that settle, in the order in which they will join it.
	unsettled map[ref][]unsettledEntry
	// held has, by source, the events that the config cannot decide about, in the order of the log.
	held  map[string]*queue[ref]
	guard guard

	// dropped is the part of erased whose events may not be finished.
	erased, dropped *erasure.Set
}

// Reading stops while this many objects, or about this many bytes, are ready for a first call, so that
// a backlog stays plain lag and is not copied into the state. See [Core.ReadPast] for the exception.
const (
	readAhead      = 16
	readAheadBytes = 256 << 10
)

// maxBlocked bounds the calls that wait for one checkpoint. At 10 ms a commit, it lets 100,000 a second through.
const maxBlocked = 1024

// WantsInput reports whether the driver should go on reading.
func (c *Core) WantsInput() bool { return c.WantsReleased() && !c.full() }

// WantsReleased is [Core.WantsInput] for events that were held, and so count as waiting already.
func (c *Core) WantsReleased() bool {
	ahead := c.routes.aheadEvents
	// A transactional call takes no time, so it gains nothing from events that stand ready.
	if ahead > 0 && (c.rules.Transactional || ahead*c.routes.aheadBytes >= max(readAheadBytes, c.rules.BatchBytes)) {
		return false
	}
	return ahead < c.readAhead() && c.blocked.len() < maxBlocked && c.hasRoom()
}

func (c *Core) readAhead() int { return max(readAhead, c.rules.BatchSize) }

// HasReadAhead reports whether any event is ready for a first call, on a route that is not stalled.
func (c *Core) HasReadAhead() bool { return c.routes.aheadEvents > 0 }

func (c *Core) hasRoom() bool { return c.openBytes() < maxOpenBytes }

// openBytes is about what the next checkpoint will hold. The events that are gathered for the next batch do not count,
// since they are likely to finish first.
func (c *Core) openBytes() int {
	if c.rules.BatchSize <= 1 {
		return c.open.bytes
	}
	return c.open.bytes - min(c.routes.aheadEvents*c.routes.aheadBytes, c.rules.BatchBytes)
}

func (c *Core) full() bool { return c.waiting.bytes >= c.rules.MaxWaiting }

// Pass moves the position over a record. If the processor selects its event, [Core.Admit] or
// [Core.Hold] must follow before the next checkpoint.
func (c *Core) Pass(offset int64, receivedAt, writtenAt, now time.Time) {
	c.position.Next = offset + 1
	// One ingress with a wrong clock must not expire the IDs that a backlog still needs.
	if receivedAt.After(now) {
		c.clockAhead = true
	} else if receivedAt.After(c.position.Clock) {
		c.position.Clock = receivedAt
	}
	if writtenAt.After(now) {
		writtenAt = now
	}
	if writtenAt.After(c.written) {
		c.noteWritten(writtenAt)
	}
}

// Admit takes the next selected event. If fault is set, the event cannot be handled and becomes a
// dead letter. The core uses event until the next checkpoint is committed.
func (c *Core) Admit(event *schemas.Event, fault error, now time.Time) error {
	identity := event.Identity()
	expires, err := c.seen(identity)
	if err != nil {
		return err
	}
	if expires > event.ReceivedAt.Unix() {
		c.record(event, schemas.Attempt{At: now, Outcome: schemas.AttemptDuplicate})
		return nil
	}
	window := c.rules.Window
	if event.Window > 0 {
		window = min(window, event.Window)
	}
	c.open.addID(identity, expiry(event.ReceivedAt, window))

	e := c.newEntry(event)
	switch {
	case fault != nil:
		failure := Failure{Class: schemas.ClassPermanent, Error: fault.Error(), fatal: true}
		if errors.Is(fault, ErrFilterCrashes) {
			failure.Class = schemas.ClassCrash
		}
		c.fail(e, failure, 0, now)
		return c.remove(e, now)
	case c.rules.Settle > 0:
		c.settle(e, now)
		return nil
	}
	return c.handOver(e, now)
}

// expiry rounds up to a 64th of the window, so that a checkpoint's IDs fall into few packs.
func expiry(receivedAt time.Time, window time.Duration) int64 {
	seconds := int64((window + time.Second - 1) / time.Second)
	step := max(seconds/64, 1)
	return ((receivedAt.Unix()+seconds)/step + 1) * step
}

// handOver gives an event its turn, its staleness and its need of a fetch. All follow from the order of these calls
// alone, never from how a call ended, so a new owner decides the same.
func (c *Core) handOver(e *entry, now time.Time) error {
	recency, err := c.advanceVersion(e)
	if err != nil {
		return err
	}
	d := c.detailOf(e)
	event := d.event
	forced := event.Replay != nil && event.Replay.Force
	d.progress.Stale = recency == older
	switch {
	case event.Snapshot && event.Replay == nil && (recency == older || recency == tied):
		c.record(event, schemas.Attempt{At: now, Outcome: schemas.AttemptDuplicate})
		return c.remove(e, now)
	case recency == older && c.rules.SkipStale && !forced:
		c.record(event, schemas.Attempt{At: now, Outcome: schemas.AttemptStale, Stale: true})
		return c.remove(e, now)
	case c.dropped.Has(event):
		return c.drop(e, now)
	case c.rules.Refetch:
		d.progress.Refetch = event.Thin || !forced && (recency != newest || c.rules.RefetchAll)
	}
	c.turn++
	d.progress.Turn = c.turn
	c.touch(e)
	if c.push(e) {
		return c.schedule(e, now)
	}
	return nil
}

// recency is how an event's version and stage compare with the highest that was handed over before it.
type recency uint8

const (
	unversioned recency = iota
	older
	tied
	newest
)

func (c *Core) advanceVersion(e *entry) (recency, error) {
	d := c.detailOf(e)
	event, version := d.event, d.event.Version
	if !version.Known {
		return unversioned, nil
	}
	if replay := event.Replay; replay != nil && event.ReceivedAt.Sub(replay.FirstReceivedAt) > c.rules.Window {
		return older, nil // a newer version may have been forgotten
	}
	if whole, isPart := version.WholeFacet(); isPart {
		latest, err := c.highest(schemas.FacetKey(d.progress.Object, whole))
		if err != nil {
			return unversioned, err
		}
		if latest.Expires > event.ReceivedAt.Unix() && version.EndedBy(latest.Value, latest.Stage) {
			return older, nil
		}
	}
	key := schemas.FacetKey(d.progress.Object, version.PlainFacet())
	highest, err := c.highest(key)
	if err != nil {
		return unversioned, err
	}
	remembered := highest.Expires > event.ReceivedAt.Unix()
	if remembered && version.Below(highest) {
		return older, nil
	}
	next := schemas.Highest{Value: version.Value, Stage: version.Stage, Expires: max(highest.Expires, expiry(event.ReceivedAt, c.rules.Window))}
	if next != highest {
		c.open.versions[key] = next
	}
	if remembered && version.Value == highest.Value {
		return tied, nil
	}
	return newest, nil
}

func (c *Core) seen(identity schemas.Hash) (int64, error) {
	if expires, found := c.open.ids[identity]; found {
		return expires, nil
	}
	if c.sealed != nil {
		if expires, found := c.sealed.ids[identity]; found {
			return expires, nil
		}
	}
	return c.committed.Seen(identity)
}

func (c *Core) highest(key schemas.Hash) (schemas.Highest, error) {
	if highest, found := c.open.versions[key]; found {
		return highest, nil
	}
	if c.sealed != nil {
		if highest, found := c.sealed.versions[key]; found {
			return highest, nil
		}
	}
	return c.committed.Highest(key)
}

// Advance does what is due at now. caughtUp says that the driver has read all that the log holds.
func (c *Core) Advance(now time.Time, caughtUp bool) error {
	c.guard.advance(now)
	if c.clockAhead && caughtUp { // with no backlog, this process's own clock is safe to expire IDs by
		c.position.Clock, c.clockAhead = now, false
	}
	if err := c.endGivenUp(now); err != nil {
		return err
	}
	for len(c.sleeping) > 0 && c.sleeping[0].due <= now.UnixNano() {
		if err := c.schedule(c.entries.at(c.sleeping.pop()), now); err != nil {
			return err
		}
	}
	return c.releaseSettled(now, caughtUp)
}

// Wake is when [Core.Advance] next has something to do, or the zero time.
func (c *Core) Wake(caughtUp bool) time.Time {
	var wake time.Time
	if len(c.sleeping) > 0 {
		wake = time.Unix(0, c.sleeping[0].due)
	}
	if c.settling.len() > 0 && caughtUp {
		if settled := c.settling.peek().until; wake.IsZero() || settled.Before(wake) {
			wake = settled
		}
	}
	return wake
}

// Position is where the core stands, committed or not.
func (c *Core) Position() schemas.Position { return c.position }

// Waiting describes the events that are read and not finished.
func (c *Core) Waiting() (events, bytes int64, oldest time.Time) {
	if c.waiting.oldest != 0 {
		oldest = time.UnixMicro(c.entries.at(c.waiting.oldest).receivedAt)
	}
	return c.waiting.events, c.waiting.bytes, oldest
}
