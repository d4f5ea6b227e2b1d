package alerts

import (
	"fmt"
	"slices"

	"github.com/hookline/hookline/internal/health"
)

// Each of these checks makes one alert for a processor, however many of its routes or sources are at fault.

// breakerOpen goes on while routes still fail. One success closes a breaker, so a handler that
// fails for most routes would otherwise raise a new alert after each.
func breakerOpen(in *checkInput, s *health.Status) string {
	stillFailing := in.firing(Subject{Processor: s.Processor}) && s.FailingFor(in.now) > *in.For
	if s.Removed || s.BreakerOpenedAt.IsZero() && !stillFailing {
		return ""
	}
	return fmt.Sprintf("processor %s has an open breaker, and %d records are waiting: its handler cannot be reached, or several routes have failed and none has succeeded since. "+
		"Calls resume automatically once the handler is fixed%s", s.Processor, s.Waiting+s.Lag, in.failingRoutes(s.Processor))
}

func routeFailing(in *checkInput, s *health.Status) string {
	if s.Removed || s.FailingFor(in.now) < in.Age {
		return ""
	}
	return fmt.Sprintf("processor %s fails every call for %s. Fix the handler, and the events are retried automatically", s.Processor, s.DescribeFailing(in.now))
}

func eventsHeld(_ *checkInput, s *health.Status) string {
	if s.Removed || len(s.Held) == 0 {
		return ""
	}
	return s.HeldAdvice()
}

// statusOf is the zero status if Kafka cannot be read. The rules that need it report that.
func (r *round) statusOf(processor string) health.Status {
	statuses, _ := r.statuses()
	if i := slices.IndexFunc(statuses, func(s health.Status) bool { return s.Processor == processor }); i >= 0 {
		return statuses[i]
	}
	return health.Status{}
}

// failingRoutes is a sentence to end a summary with, or nothing if no route of the processor is failing.
func (r *round) failingRoutes(processor string) string {
	status := r.statusOf(processor)
	if len(status.Failing) == 0 {
		return ""
	}
	return ". Failing: " + status.DescribeFailing(r.now)
}

// paused inhibits alerts on what a pause is meant to cause. It does not end an alert that was firing.
func paused(in *checkInput, subject Subject) bool { return in.statusOf(subject.Processor).Pause != nil }

// lagExpected also inhibits alerts on the age of events that wait on a failing route or are held, which have
// alerts of their own. Old unread events are another fault: they are of every route.
func lagExpected(in *checkInput, subject Subject) bool {
	s := in.statusOf(subject.Processor)
	route, watched := in.rule(ruleRouteFailing)
	explained := len(s.Held) > 0 || watched && s.FailingFor(in.now) >= route.Age
	return s.Pause != nil || explained && s.Replicas > 0 && seconds(s.UnreadSeconds) <= in.Age
}
