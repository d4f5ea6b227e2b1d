package engine

import (
	"context"
	"time"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

// followErasures keeps the engine's erasures up to date, and calls known once it has them.
func (e *Engine) followErasures(ctx context.Context, known func()) {
	for fails := 1; ctx.Err() == nil; fails++ {
		err := e.erasures.Follow(ctx, e.cluster, func() {
			known()
			for _, p := range e.processors() {
				p.wake()
			}
		})
		if err != nil && ctx.Err() == nil {
			e.log.Warn("processors cannot read the erasures", "error", err)
			retry.Sleep(ctx, retry.Backoff(fails, 250*time.Millisecond, 10*time.Second))
		}
	}
}

// followErasures applies the erasures at the start of a session, and whenever they change.
func (s *session) followErasures(now time.Time) error {
	p := s.partition.processor
	erased := p.engine.erasures.Known()
	if erased == s.erased {
		return nil
	}
	start, started, err := kafka.StartOf(*p.facts.Load(), p.Name)
	if err != nil {
		return err
	}
	s.erased = erased
	// A processor that was forgotten and added again has a later start, and is a new one.
	s.input.erasedBeforeStart = erased.Only(func(e *schemas.Erasure) bool {
		recorded, existed := e.Processors[p.Name]
		return !existed || !started || start.At.After(recorded)
	})
	dropped, err := s.core.SetErasures(erased)
	if err != nil || len(dropped) == 0 {
		return err
	}
	if err := s.delivery.withdraw(); err != nil {
		return err
	}
	return s.core.Operate(schemas.WaitingGiveUp, dropped, now)
}
