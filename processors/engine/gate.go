package engine

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookline/hookline/processors/engine/internal/core"
)

// gate gives a processor's partitions leave to call, in the order in which they ask, within the
// concurrency, the rate and the breaker.
type gate struct {
	concurrency int
	rate        Rate
	// tripped is told when the breaker opens or closes, under the lock.
	tripped func(open bool)

	mu      sync.Mutex
	breaker *core.Breaker
	limiter *rate.Limiter
	limit   int
	running int
	asks    []ask
	timer   *time.Timer
}

type ask struct {
	kind core.Kind
	// granted must have room for the answer.
	granted chan<- core.Permit
}

func newGate(cfg Config, tripped func(open bool)) *gate {
	g := &gate{
		concurrency: cfg.Concurrency, rate: cfg.Rate, tripped: tripped,
		breaker: core.NewBreaker(cfg.Retry.OutageGrace, cfg.Retry.Initial, cfg.Retry.Max),
	}
	g.timer = time.AfterFunc(time.Hour, func() { g.change(func() {}) })
	g.timer.Stop()
	return g
}

// change runs a change of the gate's state, and grants what then can be.
func (g *gate) change(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	if len(g.asks) == 0 || g.running >= g.limit {
		return
	}
	now := time.Now()
	var wake time.Time
	g.asks = slices.DeleteFunc(g.asks, func(a ask) bool {
		if g.running >= g.limit {
			return false
		}
		allowed, retry := g.breaker.Allows(a.kind, now)
		if allowed && g.limiter != nil && !g.limiter.AllowN(now, 1) {
			lacking := (1 - g.limiter.TokensAt(now)) / float64(g.limiter.Limit())
			allowed, retry = false, now.Add(time.Duration(lacking*float64(time.Second)))
		}
		if allowed {
			g.running++
			a.granted <- g.breaker.Begin(a.kind)
		} else if !retry.IsZero() && (wake.IsZero() || retry.Before(wake)) {
			wake = retry
		}
		return allowed
	})
	if !wake.IsZero() {
		g.timer.Reset(wake.Sub(now))
	}
}

// share sets this process's part of the totals from the partitions that it owns. It rounds down,
// so that the parts never add up to more, but a replica always gets one call.
func (g *gate) share(owned, partitions int) {
	g.change(func() {
		owned = max(owned, 1)
		g.limit = max(g.concurrency*owned/partitions, 1)
		if g.rate == 0 {
			return
		}
		perSecond := float64(g.rate) * float64(owned) / float64(partitions)
		burst := max(int(perSecond/50), 1) // timers are too coarse to space fast calls one by one
		if g.limiter == nil {
			g.limiter = rate.NewLimiter(rate.Limit(perSecond), burst)
		}
		g.limiter.SetLimit(rate.Limit(perSecond))
		g.limiter.SetBurst(burst)
	})
}

func (g *gate) ask(kind core.Kind, granted chan<- core.Permit) {
	g.change(func() { g.asks = append(g.asks, ask{kind: kind, granted: granted}) })
}

// withdraw drops a partition's asks, and takes back what it was granted and has not received.
func (g *gate) withdraw(granted chan core.Permit) {
	g.change(func() {
		g.asks = slices.DeleteFunc(g.asks, func(a ask) bool { return a.granted == granted })
		for len(granted) > 0 {
			g.running--
			g.breaker.Cancel(<-granted)
		}
	})
}

// cancel takes back a permit that was not used on the handler.
func (g *gate) cancel(permit core.Permit) {
	g.change(func() {
		g.running--
		g.breaker.Cancel(permit)
	})
}

// end takes back a permit with its call's outcome, and sets failure.Deferred.
func (g *gate) end(permit core.Permit, call core.Call, failure *core.Failure, now time.Time) {
	g.change(func() {
		g.running--
		wasOpen := !g.breaker.OpenedAt().IsZero()
		g.breaker.End(permit, call, failure, now)
		if open := !g.breaker.OpenedAt().IsZero(); open != wasOpen {
			g.tripped(open)
		}
	})
}

func (g *gate) state() (running int, overShare bool, breakerOpenedAt time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.running, g.running > g.limit, g.breaker.OpenedAt()
}
