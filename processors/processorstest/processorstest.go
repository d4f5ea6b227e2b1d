// Package processorstest tests a handler without Kafka. It calls the handler as a processor does,
// and tells what the processor would do next.
package processorstest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/hookline/hookline/processors"
)

// NewEvent returns the first attempt at an event with an ID and an idempotency key of its own.
func NewEvent(eventType, objectID, payload string) processors.Event {
	return processors.Event{
		Source: "test", ID: "evt_" + rand.Text(), Type: eventType, ObjectID: objectID, ReceivedAt: time.Now(), Origin: "webhook",
		Headers: http.Header{"Content-Type": {"application/json"}}, Payload: []byte(payload), IdempotencyKey: rand.Text(), Attempt: 1,
	}
}

// Outcome is what a processor makes of a call, in the words of the attempts table.
type Outcome string

// The outcomes of a call.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"   // it spent an attempt, and is retried
	Deferred  Outcome = "deferred" // it spent none, and is retried
	Dead      Outcome = "dead"
)

// Result is one call and its consequence.
type Result struct {
	Outcome Outcome
	Attempt int
	// Err is the handler's error or panic, with its class and the wait that it asked for.
	Err *processors.Failure
}

// timeout is a Go processor's default.
const timeout = 30 * time.Second

// Call makes one call, as if other events were succeeding meanwhile: a timeout spends an attempt.
// A handler that changes the payload fails for good, since other calls share those bytes.
func Call(ctx context.Context, handler processors.Handler, event processors.Event) Result {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	payload := event.Payload
	event.Payload, event.Headers = bytes.Clone(payload), event.Headers.Clone()
	result := Result{Outcome: Failed, Attempt: event.Attempt, Err: processors.Call(ctx, handler, event)}
	if !bytes.Equal(payload, event.Payload) {
		result.Err = &processors.Failure{Class: processors.ClassPermanent, Err: errors.New("the handler changed the event's payload")}
	}
	switch {
	case result.Err == nil:
		result.Outcome = Succeeded
	case result.Err.Class == processors.ClassPermanent:
		result.Outcome = Dead
	case result.Err.Class == processors.ClassThrottled, result.Err.Class == processors.ClassUnreachable:
		result.Outcome = Deferred
	}
	return result
}

// maxDeferrals ends a test of a handler that a processor would wait on for ever.
const maxDeferrals = 100

// Deliver calls the handler, without the waits between, until it succeeds or the event is dead after
// that many attempts. It returns every call. After 100 deferred calls it gives up, and the last is Deferred.
func Deliver(ctx context.Context, handler processors.Handler, event processors.Event, attempts int) []Result {
	var results []Result
	for deferrals := 0; deferrals < maxDeferrals; {
		result := Call(ctx, handler, event)
		if result.Outcome == Failed && event.Attempt >= attempts {
			result.Outcome = Dead
		}
		results = append(results, result)
		switch result.Outcome {
		case Failed:
			event.Attempt++
		case Deferred:
			deferrals++
		default:
			return results
		}
	}
	return results
}
