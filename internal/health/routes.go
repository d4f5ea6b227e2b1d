package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/schemas"
)

// RouteOutage is how long a route may only fail before that is a fault. A restart of the handler takes less.
const RouteOutage = 5 * time.Minute

// AddHeld counts more held events of a source, and keeps the sources in the order of their names.
func AddHeld(sources []schemas.HeldSource, more schemas.HeldSource) []schemas.HeldSource {
	place, known := slices.BinarySearchFunc(sources, more.Source, func(s schemas.HeldSource, name string) int { return cmp.Compare(s.Source, name) })
	if !known {
		return slices.Insert(sources, place, more)
	}
	sources[place].Events += more.Events
	sources[place].Since = Earlier(sources[place].Since, more.Since)
	return sources
}

// FailingFor is how long the longest failing route has only failed, or 0 if none is failing.
func (s *Status) FailingFor(now time.Time) time.Duration {
	if len(s.Failing) == 0 {
		return 0
	}
	return now.Sub(s.Failing[0].Since)
}

// LastFailure says in a word or two how a route's latest call failed.
func LastFailure(route schemas.FailingRoute) string {
	if route.Status != 0 {
		return fmt.Sprint("HTTP ", route.Status)
	}
	if route.Class == schemas.ClassHandler {
		return "handler error"
	}
	return string(route.Class)
}

// DescribeFailing names the routes that have failed longest, and counts the rest. It is empty if none is failing.
func (s *Status) DescribeFailing(now time.Time) string {
	// A provider chooses the types and tenants, and an alert has room for 900 characters.
	const mostNamed, longestName = 3, 120
	var parts []string
	for _, route := range s.Failing[:min(len(s.Failing), mostNamed)] {
		parts = append(parts, fmt.Sprintf("%s (%s for %s, %d waiting)",
			terminal.Clip(route.String(), longestName), LastFailure(route), max(now.Sub(route.Since), 0).Round(time.Second), route.Waiting))
	}
	if more := s.FailingRoutes - len(parts); more > 0 {
		parts = append(parts, "at least "+english.Plural(more, "more route", ""))
	}
	return strings.Join(parts, "; ")
}

// FailingAdvice names the failing routes, and says what to do about them.
func (s *Status) FailingAdvice(now time.Time) string {
	return fmt.Sprintf("processor %s fails every call for %s. Fix the handler, and the events are retried automatically: `hookline waiting list --processor %[1]s` shows the errors",
		s.Processor, s.DescribeFailing(now))
}

// HeldAdvice names the sources whose events are held, and the possible fixes.
func (s *Status) HeldAdvice() string {
	const mostNamed = 5
	var parts []string
	for _, held := range s.Held[:min(len(s.Held), mostNamed)] {
		parts = append(parts, english.Plural(int(held.Events), "event", "")+" from "+held.Source)
	}
	if more := len(s.Held) - len(parts); more > 0 {
		parts = append(parts, "events from "+english.Plural(more, "more source", ""))
	}
	lacks, name := "those sources", "NAME"
	if len(s.Held) == 1 {
		lacks, name = "that source", s.Held[0].Source
	}
	return fmt.Sprintf("processor %s holds %s, because its config lacks %s. Add the source to this processor's config; "+
		"if it was renamed, put `renamed_from: %s` on the new source; if it is gone for good, forget it on the console's Sources page or with `hookline sources forget %[4]s`",
		s.Processor, english.WordSeries(parts, "and"), lacks, name)
}
