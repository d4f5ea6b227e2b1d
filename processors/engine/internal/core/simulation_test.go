package core

import (
	"slices"
	"strings"
	"testing"

	"github.com/hookline/hookline/schemas"
)

func TestThePromisesHoldUnderSeededFaults(t *testing.T) {
	seeds := uint64(3000)
	outcomes := map[schemas.AttemptOutcome]int{}
	classes := map[schemas.ErrorClass]int{}
	for seed := range seeds {
		w := newWorld(seed)
		if !w.runThenHeal() {
			t.Fatalf("seed %d: work was left after the faults had stopped", seed)
		}
		if w.audit(); len(w.faults) > 0 {
			t.Fatalf("seed %d:\n%s", seed, strings.Join(w.faults, "\n"))
		}
		for _, attempt := range w.attempts {
			outcomes[attempt.Outcome]++
			classes[attempt.ErrorClass]++
		}
	}
	if len(outcomes) != 6 || classes[schemas.ClassCrash] == 0 {
		t.Errorf("the seeds did not reach every outcome and a crash: %v, %v", outcomes, classes)
	}
}

func (w *world) audit() {
	ends := map[string]schemas.Attempt{}
	// turns gives each event's place among the committed outcomes.
	turns := map[string]int{}
	for i, attempt := range w.attempts {
		if !final(attempt) {
			continue
		}
		if _, twice := ends[attempt.DeliveryID]; twice {
			w.failf("%s ended twice", attempt.DeliveryID)
		}
		ends[attempt.DeliveryID], turns[attempt.DeliveryID] = attempt, i
	}
	w.auditOutcomes(ends)
	w.auditOrder(ends, turns)
	w.auditFetches()
	for key := range w.state.records {
		if key[0] == schemas.StateEvent || key[0] == schemas.StateProgress {
			w.failf("record %x was left in the state", key)
		}
	}
	entries, lanes := &w.core.entries, &w.core.lanes
	if details := &w.core.details; len(details.free) != int(details.used) {
		w.failf("%d of %d details were given back", len(details.free), details.used)
	}
	if len(w.core.objects)+len(w.core.held) > 0 || len(entries.free) != int(entries.used) || len(lanes.free) != int(lanes.used) {
		w.failf("%d objects were left in memory; %d of %d entries and %d of %d lanes were given back",
			len(w.core.objects), len(entries.free), entries.used, len(lanes.free), lanes.used)
	}
}

func (w *world) auditOutcomes(ends map[string]schemas.Attempt) {
	seen, highest := map[string]bool{}, map[string]int64{}
	dead := 0
	for _, event := range w.log {
		end, ended := ends[event.DeliveryID]
		if !ended {
			w.failf("%s was lost", event.DeliveryID)
		}
		duplicate := end.Outcome == schemas.AttemptDuplicate
		if duplicate != seen[event.ID] && (seen[event.ID] || !event.Snapshot) {
			w.failf("%s ended %s, and an earlier copy exists: %v", event.DeliveryID, end.Outcome, seen[event.ID])
		}
		if seen[event.ID] {
			continue
		}
		seen[event.ID] = true

		top, known := highest[event.ObjectID]
		late := event.Version.Known && known && event.Version.Value < top
		if event.Version.Known && !late {
			highest[event.ObjectID] = event.Version.Value
		}
		if covered := known && event.Version.Value <= top; event.Snapshot {
			// Settling can put a later copy of that version first, or a newer version last.
			if end.Stale || duplicate != covered && w.rules.Settle == 0 {
				w.failf("snapshot %s ended %s, and its version was had: %v", event.DeliveryID, end.Outcome, covered)
			}
			if late = false; duplicate && w.succeeded[event.ID] {
				w.failf("snapshot %s is a duplicate, but took effect", event.DeliveryID)
			}
		}
		// Settling can only save an event from being stale.
		if end.Stale && !late || late && !end.Stale && w.rules.Settle == 0 {
			w.failf("%s is stale: %v, but late in the log: %v", event.DeliveryID, end.Stale, late)
		}
		if (end.Outcome == schemas.AttemptStale) != (end.Stale && w.rules.SkipStale) {
			w.failf("%s is stale: %v, and ended %s", event.DeliveryID, end.Stale, end.Outcome)
		}
		switch end.Outcome {
		case schemas.AttemptSucceeded:
			if !w.succeeded[event.ID] {
				w.failf("%s succeeded with no effect", event.DeliveryID)
			}
		case schemas.AttemptStale:
			if w.succeeded[event.ID] {
				w.failf("%s was skipped, but took effect", event.DeliveryID)
			}
		case schemas.AttemptDead:
			dead++
			// An innocent event on trial can be blamed when something else kills the process.
			if event.Type == good && end.ErrorClass != schemas.ClassCrash {
				w.failf("an outage made a dead letter of %s", event.DeliveryID)
			}
			if !slices.ContainsFunc(w.dead, func(d schemas.DeadLetter) bool { return string(d.Event.Payload) == event.ID }) {
				w.failf("%s has no dead letter with its payload", event.DeliveryID)
			}
		}
	}
	if dead != len(w.dead) {
		w.failf("%d events died, and there are %d dead letters", dead, len(w.dead))
	}
}

// auditFetches checks that what a handler saw could not have put an older state over a newer one.
func (w *world) auditFetches() {
	for _, applied := range w.applied {
		var top *schemas.Event
		for _, event := range applied {
			covered := top != nil && event.Version.Known && event.Version.Value <= top.Version.Value
			if event.Version.Known && !covered {
				top = event
			}
			needed := w.rules.Refetch && (covered || event.Thin || !event.Version.Known || w.rules.RefetchAll)
			if covered && event.Snapshot || needed && !w.refetched[event.DeliveryID] {
				w.failf("%s took effect as it came, though it may not be the latest", event.DeliveryID)
			}
		}
	}
	for _, event := range w.log {
		rivalled := slices.ContainsFunc(w.log, func(other schemas.Event) bool {
			return other.ObjectID == event.ObjectID && other.ID != event.ID && other.Version.Known && other.Version.Value >= event.Version.Value
		})
		if w.refetched[event.DeliveryID] && (!w.rules.Refetch || !rivalled && event.Version.Known && !event.Thin && !w.rules.RefetchAll) {
			w.failf("%s was refetched for no reason", event.DeliveryID)
		}
	}
}

func (w *world) auditOrder(ends map[string]schemas.Attempt, turns map[string]int) {
	for _, applied := range w.applied {
		var top *schemas.Event
		for i, event := range applied {
			if i > 0 && turns[event.DeliveryID] < turns[applied[i-1].DeliveryID] {
				w.failf("%s took effect after %s, but was recorded before it", event.DeliveryID, applied[i-1].DeliveryID)
			}
			place := func(e *schemas.Event) int {
				return slices.IndexFunc(w.log, func(logged schemas.Event) bool { return logged.DeliveryID == e.DeliveryID })
			}
			if i > 0 && w.rules.Settle == 0 && place(event) < place(applied[i-1]) {
				w.failf("%s took effect out of log order", event.DeliveryID)
			}
			switch {
			case !event.Version.Known:
			case top == nil || event.Version.Value >= top.Version.Value:
				top = event
			case w.rules.SkipStale || !ends[event.DeliveryID].Stale:
				w.failf("%s overwrote the newer %s unmarked", event.DeliveryID, top.DeliveryID)
			}
		}
	}
}
