package core

import (
	"testing"
	"time"

	"github.com/hookline/hookline/schemas"
)

type breakerScript struct {
	*Breaker
	now time.Time
}

func newBreakerScript() *breakerScript {
	return &breakerScript{NewBreaker(time.Hour, 5*time.Second, 30*time.Minute), time.Unix(1_800_000_000, 0)}
}

// call makes a call that fails with class, or succeeds, and reports whether it spent an attempt.
func (b *breakerScript) call(kind Kind, object byte, class schemas.ErrorClass, lastTry time.Time) (spent bool) {
	var failure *Failure
	if class != "" {
		failure = &Failure{Class: class}
	}
	b.now = b.now.Add(time.Millisecond)
	b.End(b.Begin(kind), Call{Object: schemas.Hash{object}, LastTry: lastTry}, failure, b.now)
	return failure != nil && !failure.Deferred
}

func (b *breakerScript) trip() {
	for object := range byte(tripObjects) {
		b.call(Fresh, object, schemas.ClassHandler, b.now)
	}
}

func TestTheBreakerOpensOnFiveObjectsWithNoSuccessBetween(t *testing.T) {
	b := newBreakerScript()
	for i := range byte(40) {
		b.call(Retry, i%4, schemas.ClassHandler, b.now)
		b.call(Fresh, 10+i, schemas.ClassPermanent, b.now)
	}
	b.call(Fresh, 9, "", b.now)
	b.call(Fresh, 4, schemas.ClassHandler, b.now)
	if !b.OpenedAt().IsZero() {
		t.Fatal("it opened too soon")
	}
	if b.trip(); b.OpenedAt().IsZero() {
		t.Fatal("it did not open")
	}
	if b.call(Fresh, 9, "", b.now); !b.OpenedAt().IsZero() {
		t.Fatal("a success did not close it")
	}
}

func TestProbesGoOneAtATimeAndBackOffTo30Seconds(t *testing.T) {
	b := newBreakerScript()
	b.trip()
	for _, seconds := range []int{1, 2, 4, 8, 16, 30, 30} {
		allowed, at := b.Allows(Fresh, b.now)
		if allowed || at.Sub(b.now) != time.Duration(seconds)*time.Second {
			t.Fatalf("allowed: %v, next in %v, want in %d s", allowed, at.Sub(b.now), seconds)
		}
		b.now = at
		permit := b.Begin(Fresh)
		if allowed, _ := b.Allows(Fresh, b.now.Add(time.Hour)); allowed {
			t.Fatal("a second probe was allowed beside the first")
		}
		b.End(permit, Call{}, &Failure{Class: schemas.ClassUnreachable}, b.now)
	}
}

func TestFailingRetriesDoNotDelayAFirstCall(t *testing.T) {
	b := newBreakerScript()
	b.trip()
	for range 10 {
		_, b.now = b.Allows(Retry, b.now)
		b.call(Retry, 1, schemas.ClassHandler, b.now)
	}
	if allowed, _ := b.Allows(Fresh, b.now); !allowed {
		t.Fatal("a new event has to wait behind bad ones")
	}
}

func TestWhichFailuresSpendAnAttempt(t *testing.T) {
	b := newBreakerScript()
	want := func(what string, spent, wanted bool) {
		t.Helper()
		if spent != wanted {
			t.Errorf("%s spent an attempt: %v", what, spent)
		}
	}
	want("a plain failure", b.call(Fresh, 1, schemas.ClassHandler, b.now), true)
	want("an unreachable handler", b.call(Retry, 1, schemas.ClassUnreachable, b.now), false)
	want("a 429", b.call(Retry, 1, schemas.ClassThrottled, b.now), false)
	want("a timeout with no success since", b.call(Retry, 1, schemas.ClassTimeout, b.now), false)
	lastTry := b.now
	b.call(Fresh, 2, "", b.now)
	want("a timeout after another's success", b.call(Retry, 1, schemas.ClassTimeout, lastTry), true)
	b.trip()
	want("a failure within the grace", b.call(Retry, 1, schemas.ClassHandler, b.now), false)
	b.now = b.now.Add(time.Hour)
	want("a failure after the grace", b.call(Retry, 1, schemas.ClassHandler, b.now), true)
	want("an unreachable handler after the grace", b.call(Retry, 1, schemas.ClassUnreachable, b.now), false)
}
