package doctor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/analytics"
)

const (
	day = 24 * time.Hour
	// Below 20 samples, the 95th percentile is the slowest one.
	leastInHour = 20
	// minRise keeps a step from 2 ms to 5 ms from being news.
	minRise = 20
	// A spike is twice the usual, and creep half as much again over the days.
	spikeFactor, creepFactor = 2, 1.5
	leastHours, leastDays    = 6, 4
)

func (e *checker) trends(ctx context.Context) ([]Finding, error) {
	now := time.Now()
	hours, err := e.history.Hours(ctx, now.Add(-7*day), leastInHour)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for len(hours) > 0 {
		n := 1
		for n < len(hours) && hours[n].Kind == hours[0].Kind && hours[n].Name == hours[0].Name {
			n++
		}
		finding, began := judgeTrend(hours[:n], now)
		if !began.IsZero() {
			changes, err := e.history.PipelineChanges(ctx, began.Add(-time.Hour), began.Add(time.Hour), 100)
			if err != nil {
				return findings, err
			}
			finding.Do += describeChanges(changes)
		}
		findings, hours = append(findings, finding), hours[n:]
	}
	if len(findings) == 0 {
		findings = append(findings, newFinding(Skipped, "no hour of the last 7 days had %d requests or calls", leastInHour))
	}
	return findings, nil
}

func describeChanges(changes []analytics.ChangeRow) string {
	for _, c := range changes {
		if kind := schemas.ChangeKind(c.Kind); kind == schemas.ChangeStart {
			return fmt.Sprintf(". hookline %s started with config %.8s at %s", c.Version, c.ConfigHash, terminal.Time(c.At))
		} else if kind == schemas.ChangeReload {
			return fmt.Sprintf(". hookline reloaded config %.8s at %s", c.ConfigHash, terminal.Time(c.At))
		} else if kind == schemas.ChangeReplay || kind == schemas.ChangeResume {
			return fmt.Sprintf(". %s ran a %s of %s at %s", c.Actor, kind, c.Processor, terminal.Time(c.At))
		}
	}
	return ". hookline recorded no start, replay or resume then"
}

// quantile takes at least one item.
func quantile[T any](items []T, q float64, value func(T) float64) float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	slices.Sort(values)
	return values[int(q*float64(len(values)-1))]
}

func p95Of(h analytics.Hour) float64 { return h.P95 }

// judgeTrend takes the hours of one source or processor, oldest first. For a spike it returns when that began.
func judgeTrend(hours []analytics.Hour, now time.Time) (finding Finding, began time.Time) {
	last := hours[len(hours)-1]
	what, suspect := "the handler of "+last.Name, "the app or what it calls"
	if last.Kind == "source" {
		what, suspect = "the answer to "+last.Name, "Kafka's brokers or the ingress's machines"
	}
	if len(hours) < leastHours {
		return newFinding(Skipped, "%s has a p95 of %s, and too little history for a trend", what, millis(p95Of(last))), began
	}
	var days []float64
	var spelt []string
	for back := 7; back > 0; back-- {
		end := now.Add(-time.Duration(back-1) * day)
		within := slices.DeleteFunc(slices.Clone(hours), func(h analytics.Hour) bool { return h.At.After(end) || !h.At.After(end.Add(-day)) })
		if len(within) > 0 {
			days = append(days, quantile(within, 0.5, p95Of))
			spelt = append(spelt, millis(days[len(days)-1]))
		}
	}
	// The lower quartile is the usual even if the step came five days ago.
	usual, creeping := quantile(hours, 0.25, p95Of), creeps(days)
	if creeping {
		usual = days[len(days)-1] // a spike can come on top of it, and is the more urgent
	}
	high := func(h analytics.Hour) bool { return p95Of(h) >= max(spikeFactor*usual, usual+minRise) }
	first := len(hours)
	for first > 0 && high(hours[first-1]) {
		first--
	}
	// What was as slow at this time yesterday and the day before is the daily peak.
	daily := 0
	for _, h := range hours[:first] {
		if age := last.At.Sub(h.At); (age == day || age == 2*day) && p95Of(h)*creepFactor > p95Of(last) {
			daily++
		}
	}
	if first < len(hours) && first > 0 && daily < 2 && now.Sub(last.At) < day {
		began = hours[first].At
		return newFinding(Warn, "spike: the p95 of %s went from %s to %s in the hour from %s", what, millis(usual), millis(p95Of(last)), terminal.Time(began)).
			withFix("look for a deploy, a migration or an outage in %s at that time", suspect), began
	}
	if creeping {
		return newFinding(Warn, "creep: day by day, the p95 of %s was %s", what, strings.Join(spelt, ", ")).
			withFix("something grows in %s: a table without an index, a queue, a disk or a leak. No single deploy caused this, so a rollback will not fix it", suspect), began
	}
	worst := slices.MaxFunc(hours, func(a, b analytics.Hour) int { return cmp.Compare(a.P95, b.P95) })
	if high(worst) {
		return newFinding(OK, "%s is as usual, at %s; it peaked at %s in the hour from %s", what, millis(p95Of(last)), millis(p95Of(worst)), terminal.Time(worst.At)), began
	}
	return newFinding(OK, "%s is steady at %s", what, millis(usual)), began
}

// creeps reports a rise that is spread over the days: no one day makes much over half of it.
func creeps(days []float64) bool {
	if len(days) < leastDays {
		return false
	}
	first, last := days[0], days[len(days)-1]
	if last < max(creepFactor*first, first+minRise) {
		return false
	}
	for i := 1; i < len(days); i++ {
		if math.Abs(math.Log(days[i]/days[i-1])) > 0.55*math.Log(last/first) {
			return false
		}
	}
	return true
}
