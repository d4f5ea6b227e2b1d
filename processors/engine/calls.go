package engine

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/engine/internal/core"
	"github.com/hookline/hookline/schemas"
)

// abandonAfter is how long past its timeout a handler that ignores its context is waited for. Then
// the call counts as timed out, so that it cannot hold its object, or a deploy, for good.
const abandonAfter = 5 * time.Second

var kinds = [...]core.Kind{core.Fresh, core.Retry}

// calls is a partition's dealings with the gate and the handler.
type calls struct {
	asked   [len(kinds)]bool
	granted chan core.Permit
	running int
	results chan result
	trial   trial
}

type result struct {
	call    core.Call
	failure *core.Failure
	latency time.Duration
	at      time.Time
	trial   bool
}

func newCalls() calls {
	return calls{granted: make(chan core.Permit, len(kinds)), results: make(chan result, 64)}
}

func (p *partition) mayCall(now time.Time, stopping bool) bool {
	if stopping || p.paused.Load() {
		return false
	}
	// The transaction itself fences a Kafka handler.
	return p.Handler == nil || now.Before(*p.lease.Load()) && (p.pending == nil || now.Sub(p.sealedAt) < stalledAfter)
}

// dispatch asks the gate for each kind of call that is ready. Output with no rate needs no leave.
func (p *partition) dispatch(now time.Time) error {
	for _, kind := range kinds {
		if p.Handler == nil && p.Config.Rate == 0 {
			for p.core.Ready(kind) && p.mayEmit() {
				if err := p.emit(kind, now); err != nil {
					return err
				}
			}
		} else if !p.calls.asked[kind] && (p.core.Ready(kind) && p.mayEmit() || kind == core.Retry && p.wantsTrial()) {
			p.calls.asked[kind] = true
			p.gate.ask(kind, p.calls.granted)
		}
	}
	return nil
}

func (p *partition) permitted(permit core.Permit, stopping bool) error {
	p.calls.asked[permit.Kind] = false
	now := time.Now()
	switch mayCall := p.mayCall(now, stopping); {
	case mayCall && permit.Kind == core.Retry && p.wantsTrial():
		p.calls.trial = trial{stage: trialPermitted, permit: permit}
		return nil
	case !mayCall || !p.core.Ready(permit.Kind) || !p.mayEmit():
		p.gate.cancel(permit)
		return nil
	case p.Handler == nil:
		defer p.gate.cancel(permit)
		return p.emit(permit.Kind, now)
	}
	call, err := p.core.Start(permit.Kind, now)
	return p.launch(permit, result{call: call}, err)
}

// launch runs a call that the core has started, unless err says that it could not.
func (p *partition) launch(permit core.Permit, r result, err error) error {
	if err != nil {
		p.gate.cancel(permit)
		return err
	}
	p.calls.running++
	event, handler := p.handlerEvent(r.call), p.Handler
	if r.call.Refetch {
		handler = p.fetchFirst
	}
	p.spawn(func() {
		began := time.Now()
		var ended atomic.Bool
		end := func(failure *core.Failure) {
			if ended.Swap(true) {
				return
			}
			r.failure, r.at = failure, time.Now()
			r.latency = r.at.Sub(began)
			p.gate.end(permit, r.call, failure, r.at)
			p.metrics.latency.Observe(r.latency.Seconds())
			p.calls.results <- r
		}
		limited, cancel := context.WithTimeout(context.Background(), p.Timeout)
		defer cancel()
		overdue := time.AfterFunc(p.Timeout+abandonAfter, func() {
			end(&core.Failure{Class: schemas.ClassTimeout, Error: "the handler did not return after its context ended"})
		})
		failure := processors.Call(limited, handler, event)
		overdue.Stop()
		if failure == nil {
			end(nil)
			return
		}
		end(&core.Failure{
			Class: schemas.ErrorClass(failure.Class), Error: failure.Error(),
			Response: failure.Response, Status: failure.Status, After: failure.After,
		})
	})
	return nil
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
func (p *partition) handlerEvent(call core.Call) processors.Event {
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
	return processors.Event{
		Source: own(e.Source), Tenant: own(e.Tenant), ID: own(e.ID), Type: own(e.Type),
		ObjectKind: own(e.ObjectKind), ObjectID: own(e.ObjectID), Origin: own(string(e.Origin)),
		ReceivedAt: e.ReceivedAt, Headers: headers, Payload: bytes.Clone(e.Payload),
		IdempotencyKey: own(e.IdempotencyKey(p.Name)), Attempt: call.Attempt, Stale: call.Stale,
	}
}

// keepUp takes the results and permits that have come meanwhile, which is cheaper than a turn of the loop for each.
func (p *partition) keepUp(stopping bool) error {
	for range len(p.calls.results) {
		if err := p.finished(<-p.calls.results); err != nil {
			return err
		}
	}
	for range len(p.calls.granted) {
		if err := p.permitted(<-p.calls.granted, stopping); err != nil {
			return err
		}
	}
	return nil
}

func (p *partition) finished(r result) error {
	p.calls.running--
	if r.trial {
		p.calls.trial.stage = trialJudged
	}
	return p.core.Finish(r.call, r.failure, r.latency, r.at)
}

// withdraw gives back every permit that has not become a call.
func (p *partition) withdraw() {
	p.gate.withdraw(p.calls.granted)
	p.calls.asked = [len(kinds)]bool{}
	if p.calls.trial.stage == trialPermitted {
		p.endTrial()
	}
}

// abandonCalls waits for the running calls and drops their results.
func (p *partition) abandonCalls() {
	p.withdraw()
	for ; p.calls.running > 0; p.calls.running-- {
		<-p.calls.results
	}
	p.endTrial()
}
