package core

import (
	"slices"
	"time"

	"github.com/hookline/hookline/schemas"
)

const (
	// tripObjects is how many different objects must fail, with no success between them.
	tripObjects = 5
	// maxProbeWait is the longest that a recovered handler goes unnoticed.
	maxProbeWait = 30 * time.Second
)

// Breaker tells an outage from bad events, for all of one process's partitions of a processor.
//
// While it is open it allows one probe of each [Kind] at a time. A retry that fails again does not
// delay a first call, so a handful of bad events cannot hold up the good ones behind them.
type Breaker struct {
	grace              time.Duration
	firstWait, maxWait time.Duration

	failed      []schemas.Hash
	lastSuccess time.Time
	openedAt    time.Time
	probes      [kinds]probe
}

type probe struct {
	running bool
	next    time.Time
	wait    time.Duration
}

// Permit is the breaker's leave for one call.
type Permit struct {
	Kind  Kind
	Probe bool
}

// NewBreaker returns a closed breaker. It probes no more slowly than the retry schedule.
func NewBreaker(grace, firstDelay, maxDelay time.Duration) *Breaker {
	return &Breaker{grace: grace, firstWait: min(firstDelay, time.Second), maxWait: min(maxDelay, maxProbeWait)}
}

// OpenedAt is the zero time while the breaker is closed.
func (b *Breaker) OpenedAt() time.Time { return b.openedAt }

// Allows reports whether a call may begin now. If not, retry is when it may, or zero if that
// depends on a running probe.
func (b *Breaker) Allows(kind Kind, now time.Time) (allowed bool, retry time.Time) {
	p := b.probes[kind]
	switch {
	case b.openedAt.IsZero():
		return true, time.Time{}
	case p.running:
		return false, time.Time{}
	}
	return !now.Before(p.next), p.next
}

// Begin notes a call that the breaker allows.
func (b *Breaker) Begin(kind Kind) Permit {
	permit := Permit{Kind: kind, Probe: !b.openedAt.IsZero()}
	if permit.Probe {
		b.probes[kind].running = true
	}
	return permit
}

// Cancel gives back a permit that says nothing of the handler.
func (b *Breaker) Cancel(permit Permit) {
	if permit.Probe {
		b.probes[permit.Kind].running = false
	}
}

// End notes how a call ended, and sets failure.Deferred if it spends no attempt.
func (b *Breaker) End(permit Permit, call Call, failure *Failure, now time.Time) {
	b.Cancel(permit)
	switch {
	case failure == nil:
		b.failed, b.lastSuccess, b.openedAt = b.failed[:0], now, time.Time{}
		return
	case failure.Class == schemas.ClassPermanent: // the handler's verdict on one event
		return
	case b.openedAt.IsZero():
		b.count(call.Object, failure, now)
	case permit.Probe:
		for kind := permit.Kind; kind < kinds; kind++ {
			b.probes[kind].delay(min(max(2*b.probes[kind].wait, b.firstWait), b.maxWait), failure, now)
		}
	}
	inGrace := !b.openedAt.IsZero() && now.Sub(b.openedAt) < b.grace
	switch failure.Class {
	case schemas.ClassUnreachable, schemas.ClassThrottled:
		failure.Deferred = true
	case schemas.ClassTimeout:
		failure.Deferred = inGrace || !b.lastSuccess.After(call.LastTry)
	default:
		failure.Deferred = inGrace
	}
}

func (b *Breaker) count(object schemas.Hash, failure *Failure, now time.Time) {
	if !slices.Contains(b.failed, object) {
		b.failed = append(b.failed, object)
	}
	if len(b.failed) == tripObjects {
		b.openedAt = now
		for kind := range b.probes {
			b.probes[kind].delay(b.firstWait, failure, now)
		}
	}
}

func (p *probe) delay(wait time.Duration, failure *Failure, now time.Time) {
	p.wait, p.next = wait, now.Add(max(wait, min(failure.After, maxProbeWait)))
}
