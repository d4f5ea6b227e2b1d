package core

import (
	"container/heap"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/schemas"
)

// Call is one call of the handler.
type Call struct {
	// Event is the core's. Copy what must outlive the next call of the core.
	Event   *schemas.Event
	Route   schemas.Route
	Object  schemas.Hash
	Attempt int
	// Last is set if the event has no attempt after this one.
	Last  bool
	Stale bool
	// Refetch says to fetch the object first.
	Refetch bool
	// FirstTry and LastTry are when the event first and last failed. In its first call they equal Began.
	Began, FirstTry, LastTry time.Time
	// More are the other events of a batch, each object's in order.
	More []Call

	entry *entry
}

// Failure is how a call failed.
type Failure struct {
	Class    schemas.ErrorClass
	Error    string
	Response string
	Status   int
	// After is the least wait that the handler asked for.
	After time.Duration
	// NoConnection says that the handler could not be reached for any event.
	NoConnection bool
	// Deferred is the [Scheduler]'s verdict that the call spends no attempt.
	Deferred bool

	// fatal makes a dead letter whatever the class.
	fatal bool
}

const (
	// maxDeferral caps the backoff of calls that spend no attempt, so that an outage's events follow
	// its end quickly.
	maxDeferral = 30 * time.Second
	// maxFailures and maxFailureText bound an event's history to about 100 KB.
	maxFailures    = 24
	maxFailureText = 2 << 10
)

// schedule puts the head of a lane where it must wait next.
func (c *Core) schedule(e *entry, now time.Time) error {
	switch {
	case e.running, e.givenUp: // it is in the batch that is being finished, or waits in c.givenUp
		return nil
	case e.due > now.UnixNano():
		heap.Push(&c.sleeping, sleeper{e.due, e.self})
		return nil
	case e.suspicion == schemas.Suspect:
		c.suspects.push(e)
		return nil
	}
	// A new owner would try a dead or suspected event again, and so after this one.
	if object := c.laneOf(e).object; c.open.objectsToCommit[object] {
		c.commitFirst(e)
	} else if c.sealed != nil && c.sealed.objectsToCommit[object] && !c.rules.Transactional {
		e.barrier = max(e.barrier, c.position.Sequence)
	}
	switch {
	case e.barrier > c.durable:
		c.blocked.push(e)
	case e.urgent:
		c.makeReady(e, Urgent)
	case e.tried:
		c.makeReady(e, Retry)
	default:
		c.makeReady(e, Fresh)
	}
	return nil
}

// awaitCheckpoint makes the next checkpoint due at once, and gives its Sequence.
func (c *Core) awaitCheckpoint() int64 {
	c.awaited = c.position.Sequence + 1
	return c.awaited
}

// commitFirst keeps e from being called until the open changes are committed.
func (c *Core) commitFirst(e *entry) {
	if !c.rules.Transactional {
		e.barrier = c.position.Sequence + 1
	}
}

// Ready reports whether an event is ready for a permit.
func (c *Core) Ready(permit Permit) bool {
	r := c.routes.recent
	if r == nil || r.key != permit.Route {
		r = c.routes.byKey[permit.Route]
	}
	return c.announced && r != nil && r.ready[permit.Kind].len() > 0
}

// Start begins a call that is [Core.Ready]. The handler must not get it until [Core.MayLaunch].
func (c *Core) Start(permit Permit, now time.Time) (Call, error) {
	return c.startWatched(c.takeReady(permit), now)
}

// startWatched marks the event first, while the crash guard watches.
func (c *Core) startWatched(e *entry, now time.Time) (Call, error) {
	if c.guard.watching && e.suspicion == schemas.Unsuspected {
		if err := c.suspect(e, schemas.Watched); err != nil {
			return Call{}, err
		}
		c.awaitCheckpoint()
	}
	return c.start(e, now)
}

// MayLaunch reports whether all that must be committed ahead of a call has been.
func (c *Core) MayLaunch(call Call) bool {
	for member := range call.All() {
		if member.entry.barrier > c.durable {
			return false
		}
	}
	return true
}

// Unstart takes back a call that has had no effect.
func (c *Core) Unstart(call Call, now time.Time) error {
	for member := range call.All() {
		e := member.entry
		e.running = false
		if e.previous != 0 && !e.givenUp {
			continue // it waits behind its lane's head
		}
		if err := c.resume(e, now); err != nil {
			return err
		}
	}
	return nil
}

func (c *Core) start(e *entry, now time.Time) (Call, error) {
	if err := c.load(e); err != nil {
		return Call{}, err
	}
	c.guard.called(now)
	e.running = true
	c.open.count(e, false)
	d := c.detailOf(e)
	call := Call{
		Event: d.event, Route: c.routeOf(e).key, Object: d.progress.Object, Stale: d.progress.Stale, entry: e,
		Attempt: d.progress.Attempts + 1, Last: d.progress.Attempts+1 >= c.rules.Attempts, Began: now, FirstTry: now, LastTry: now,
	}
	call.Refetch = d.progress.Refetch && c.rules.Refetch // the config may have changed while it waited
	if failures := d.progress.Failures; len(failures) > 0 {
		call.FirstTry, call.LastTry = failures[0].At, failures[len(failures)-1].At
	}
	return call, nil
}

// Finish records how a call ended. failure is nil for success.
func (c *Core) Finish(call Call, failure *Failure, latency time.Duration, now time.Time) error {
	if failure != nil && len(call.More) > 0 {
		return c.split(call, failure, now)
	}
	for member := range call.All() {
		if err := c.finishOne(member, failure, latency, now); err != nil {
			return err
		}
	}
	return nil
}

// returned lifts the crash guard's mark from an event whose call has returned.
func (c *Core) returned(e *entry) {
	d := c.detailOf(e)
	// If its object's next event kills the process before that is committed, this one is blamed.
	c.open.objectsToCommit[d.progress.Object] = true
	e.suspicion, d.progress.Suspicion = schemas.Unsuspected, schemas.Unsuspected
}

func (c *Core) finishOne(call *Call, failure *Failure, latency time.Duration, now time.Time) error {
	e, d := call.entry, c.detailOf(call.entry)
	e.running, e.urgent = false, false
	if e.suspicion != schemas.Unsuspected {
		c.returned(e)
	}
	if failure == nil {
		c.record(d.event, schemas.Attempt{At: now, Outcome: schemas.AttemptSucceeded, Number: call.Attempt, Latency: latency, Stale: call.Stale})
		return c.remove(e, now)
	}
	if c.fail(e, *failure, latency, now) {
		return c.remove(e, now)
	}
	return c.resume(e, now)
}

// fail records a failure, and either sets the next try or writes the dead letter.
func (c *Core) fail(e *entry, failure Failure, latency time.Duration, now time.Time) (dead bool) {
	d := c.detailOf(e)
	p := &d.progress
	if c.erased.Has(d.event) {
		failure.Error, failure.Response = erasure.Mark, ""
	}
	past := schemas.Failure{
		At: now, Attempt: p.Attempts + 1, Deferred: failure.Deferred, Class: failure.Class, Status: failure.Status,
		Error: excerpt(failure.Error), Response: excerpt(failure.Response),
	}
	if failure.Class == schemas.ClassGivenUp { // no call was made
		past.Attempt = 0
	}
	p.Failures = remember(p.Failures, past)
	attempt := schemas.Attempt{
		At: now, Outcome: schemas.AttemptFailed, Number: past.Attempt, Latency: latency, Stale: p.Stale,
		ErrorClass: past.Class, Error: past.Error, Response: past.Response, Status: past.Status,
	}
	var wait time.Duration
	switch {
	case failure.Class == schemas.ClassGivenUp:
		dead = true
	case failure.Deferred:
		p.Deferrals++
		attempt.Outcome, wait = schemas.AttemptDeferred, c.backoff(p.Deferrals, min(c.rules.MaxDelay, maxDeferral))
	default:
		p.Attempts, p.Deferrals = p.Attempts+1, 0
		wait = c.backoff(p.Attempts, c.rules.MaxDelay)
		dead = failure.fatal || p.Attempts >= c.rules.Attempts || failure.Class == schemas.ClassPermanent || crashes(p.Failures) >= maxCrashes
	}
	if dead {
		attempt.Outcome = schemas.AttemptDead
		c.writeDeadLetter(e, past)
	} else {
		p.Due = now.Add(max(wait, min(failure.After, c.rules.MaxDelay)))
		e.due = p.Due.UnixNano()
		c.markTried(e)
		c.touch(e)
	}
	c.record(d.event, attempt)
	return dead
}

// backoff doubles with each failure. Jitter takes off up to a quarter, so that events which failed
// together do not come back together.
func (c *Core) backoff(failures int, most time.Duration) time.Duration {
	wait := min(c.rules.FirstDelay, most)
	for ; failures > 1 && wait < most; failures-- {
		wait = min(2*wait, most)
	}
	return wait - time.Duration(c.random.Int64N(int64(wait/4)+1))
}

// remember always keeps the first failure. After it, it keeps only the last of a run of deferrals, and
// past the limit only the latest failures.
func remember(failures []schemas.Failure, failure schemas.Failure) []schemas.Failure {
	switch n := len(failures); {
	case n > 1 && failure.Deferred && failures[n-1].Deferred:
		failures = failures[:n-1]
	case n >= maxFailures:
		failures = append(failures[:1], failures[2:]...)
	}
	return append(failures, failure)
}

func excerpt(text string) string {
	return strings.Clone(schemas.Shorten(text, maxFailureText/2, maxFailureText/2-len(schemas.Ellipsis)))
}

func (c *Core) writeDeadLetter(e *entry, last schemas.Failure) {
	d := c.detailOf(e)
	identity := d.event.Identity()
	c.open.objectsToCommit[d.progress.Object] = true
	c.open.bytes += len(d.event.Payload)
	c.open.dead = append(c.open.dead, schemas.DeadLetter{
		ID:        "dl_" + schemas.HashOf(c.rules.Processor, string(identity[:]), d.event.DeliveryID).String()[:24],
		Processor: c.rules.Processor, Status: schemas.DeadLetterOpen, At: last.At,
		Error: last.Error, ErrorClass: last.Class, Attempts: d.progress.Attempts, Failures: d.progress.Failures,
		IdempotencyKey: d.event.IdempotencyKey(c.rules.Processor), Event: *d.event,
	})
	c.erased.EraseLetter(&c.open.dead[len(c.open.dead)-1])
}

// record writes an attempt's row.
func (c *Core) record(event *schemas.Event, a schemas.Attempt) {
	a.Processor, a.ReceivedAt, a.DeliveryID, a.Origin = c.rules.Processor, event.ReceivedAt, event.DeliveryID, event.Origin
	a.Source, a.Tenant, a.EventID, a.EventType, a.ObjectID = event.Source, event.Tenant, event.ID, event.Type, event.ObjectID
	a.Trace = event.Trace
	c.open.addAttempt(&a)
}
