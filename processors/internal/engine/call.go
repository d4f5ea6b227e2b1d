package engine

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/internal/core"
	"github.com/hookline/hookline/schemas"
)

// abandonAfter is how long past its timeout a handler that ignores its context is waited for. Then
// the call counts as timed out, so that it cannot hold its object, or a deploy, for good.
const abandonAfter = 5 * time.Second

// launch makes a call on another goroutine, which tells ended of its outcome once.
func (p *processor) launch(lease context.Context, call core.Call, ended func(failure *core.Failure, began time.Time)) {
	current := p.handlers.Load()
	event, handler, timeout := p.handlerEvent(&call, current), current.single, p.Timeout
	if call.Refetch {
		handler = current.fetchFirst
	}
	var batch []processors.Event
	if len(call.More) > 0 {
		batch = p.batchEvents(event, call.More, current)
		handler, timeout = batchHandler(batch, current), p.batchTimeout
	}
	traced := p.traceCall(&call)
	p.spawn(func() {
		began := time.Now()
		var told atomic.Bool
		end := func(failure *core.Failure) {
			if told.CompareAndSwap(false, true) {
				traced.end(failure)
				ended(failure, began)
			}
		}
		ctx, cancel := context.WithTimeout(traced.context(lease), timeout)
		defer cancel()
		overdue := time.AfterFunc(timeout+abandonAfter, func() {
			end(&core.Failure{Class: schemas.ClassTimeout, Error: "the handler did not return after its context ended"})
		})
		failure := coreFailure(processors.Call(ctx, handler, event))
		overdue.Stop()
		if failure != nil {
			current.redactFailure(failure, quotable(event, batch)...)
		}
		end(failure)
	})
}

func (p *processor) batchEvents(first processors.Event, more []core.Call, current *handlers) []processors.Event {
	events := append(make([]processors.Event, 0, 1+len(more)), first)
	for i := range more {
		events = append(events, p.handlerEvent(&more[i], current))
	}
	return events
}

// batchHandler stands for a whole batch, so that its errors and panics are classed like any call's.
func batchHandler(events []processors.Event, current *handlers) processors.Handler {
	return processors.HandlerFunc(func(ctx context.Context, _ processors.Event) error { return current.batches.HandleBatch(ctx, events) })
}

func coreFailure(failure *processors.Failure) *core.Failure {
	if failure == nil {
		return nil
	}
	return &core.Failure{
		Class: schemas.ErrorClass(failure.Class), Error: failure.Error(),
		Response: failure.Response, Status: failure.Status, After: failure.After, NoConnection: failure.NoConnection,
	}
}

// spawn runs a call on a goroutine that has made one before, if any is idle: a new one must grow its stack again.
func (p *processor) spawn(call func()) {
	select {
	case p.idle <- call:
	default:
		go p.makeCalls(call)
	}
}

// makeCalls holds nothing of a call while it waits for the next: a call holds its event's whole fetched batch.
func (p *processor) makeCalls(first func()) {
	first()
	for call := range p.idle {
		call()
	}
}

// handlerEvent copies an event out of its fetched batch, which a slow call would keep alive.
func (p *processor) handlerEvent(call *core.Call, current *handlers) processors.Event {
	e := call.Event
	var texts strings.Builder
	texts.Grow(384) // most events' in one allocation
	own := func(text string) string {
		texts.WriteString(text)
		return texts.String()[texts.Len()-len(text):]
	}
	headers := make(http.Header, len(e.Headers))
	for _, h := range e.Headers {
		headers.Add(own(h.Name), own(h.Value))
	}
	source := cmp.Or(current.sources[e.Source], e.Source) // a reload may have renamed it while the event waited
	return processors.Event{
		Source: own(source), Tenant: own(e.Tenant), ID: own(e.ID), Type: own(e.Type),
		ObjectKind: own(e.ObjectKind), ObjectID: own(e.ObjectID), Origin: own(string(e.Origin)),
		ReceivedAt: e.ReceivedAt, Headers: headers, Payload: bytes.Clone(e.Payload),
		IdempotencyKey: own(e.IdempotencyKey(p.Name)), Attempt: call.Attempt, Stale: call.Stale,
	}
}
