package schemas

import (
	"iter"
	"time"
)

// AttemptOutcome is what a processor decided.
type AttemptOutcome string

// The outcomes of an attempt. Failed and deferred are followed by another; the rest are final.
const (
	AttemptSucceeded AttemptOutcome = "succeeded"
	AttemptFailed    AttemptOutcome = "failed"
	AttemptDeferred  AttemptOutcome = "deferred" // a failed call that spent no attempt
	AttemptDead      AttemptOutcome = "dead"
	AttemptDuplicate AttemptOutcome = "duplicate"
	AttemptStale     AttemptOutcome = "stale"
)

// ErrorClass is the kind of a failure, which decides whether it spends an attempt.
type ErrorClass string

// The classes of failure.
const (
	ClassUnreachable ErrorClass = "unreachable" // spends no attempt
	ClassThrottled   ErrorClass = "throttled"   // 429, 503 or RetryAfter: spends no attempt
	ClassTimeout     ErrorClass = "timeout"     // also 502 and 504: spends one if other calls succeed
	ClassHandler     ErrorClass = "handler"     // any other error or status
	ClassPanic       ErrorClass = "panic"
	ClassCrash       ErrorClass = "crash"     // the process died during the call
	ClassPermanent   ErrorClass = "permanent" // dead at once
	ClassGivenUp     ErrorClass = "given_up"  // an operator made it a dead letter
)

// Attempt is one decision by a processor about an event.
type Attempt struct {
	At time.Time
	// ReceivedAt is when the event was received, so At minus it is the time from end to end.
	ReceivedAt time.Time
	DeliveryID string
	Processor  string
	Source     string
	Tenant     string
	EventID    string
	EventType  string
	ObjectID   string
	Origin     Origin
	Outcome    AttemptOutcome
	ErrorClass ErrorClass
	Error      string
	// Response is the start of a failed call's answer.
	Response string
	// Number counts from 1. It is 0 where no call was made, and a deferred call does not raise it.
	Number int
	// Status is the handler's HTTP status, or 0.
	Status  int
	Latency time.Duration
	// Stale is set for a stale event, skipped or not.
	Stale bool
	// Trace is the event's. An [AttemptPack] stores it if it is sampled, and [AttemptsIn] reads it.
	Trace TraceParent
}

// AppendTo adds a to a pack, which starts empty and is the value of one record.
func (a *Attempt) AppendTo(pack []byte) []byte {
	pack = appendTime(appendTime(startRow(pack), a.At), a.ReceivedAt)
	for _, s := range [...]string{
		a.DeliveryID, a.Processor, a.Source, a.Tenant, a.EventID, a.EventType, a.ObjectID,
		string(a.Origin), string(a.Outcome), string(a.ErrorClass), a.Error, a.Response,
	} {
		pack = appendRowText(pack, s)
	}
	for _, n := range [...]int64{int64(a.Number), int64(a.Status), a.Latency.Microseconds()} {
		pack = appendNumber(pack, n)
	}
	return appendFlag(pack, a.Stale)
}

// Attempts yields the rows of a pack. They share its memory.
func Attempts(pack []byte) iter.Seq2[Attempt, error] {
	return rows(newReader(pack), func(r *reader) Attempt {
		return Attempt{
			At: r.time(), ReceivedAt: r.time(),
			DeliveryID: r.text(), Processor: r.text(), Source: r.text(), Tenant: r.text(),
			EventID: r.text(), EventType: r.text(), ObjectID: r.text(),
			Origin: Origin(r.text()), Outcome: AttemptOutcome(r.text()), ErrorClass: ErrorClass(r.text()),
			Error: r.text(), Response: r.text(),
			Number: int(r.number()), Status: int(r.number()), Latency: r.duration(),
			Stale: r.flag(),
		}
	})
}
