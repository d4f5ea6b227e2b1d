package alerts

import (
	"context"
	"fmt"
	"sync"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
)

// checkTimeout is far above what a built-in rule takes. It bounds a custom one.
const checkTimeout = 20 * time.Second

// evaluator runs the rules, tracks their alerts and sends the notices.
type evaluator struct {
	*Alerts
	*tracker
	rounds int
	// failing is why each rule's last check failed, if it did.
	failing map[string]error
	// save stores an entry, or deletes it.
	save func(ctx context.Context, e *storedAlert, deleted bool) error

	// mu guards the entries' Notified while notifiers work concurrently.
	mu sync.Mutex
	// notBefore is what each notifier's last Retry-After asked for, by the notifier's ID.
	notBefore sync.Map
}

// evaluate runs the rules, and returns the alerts that fire or resolve.
func (ev *evaluator) evaluate(ctx context.Context, now time.Time) (changed []*storedAlert) {
	shared, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	round := ev.newRound(shared, now)
	for _, r := range ev.rules {
		if r.check == nil || r.slow && ev.rounds%slowEvery != 0 && ev.failing[r.name] == nil {
			continue
		}
		if r.readsClickHouse {
			if state, err := round.analytics(); err != nil || state.fault != "" || state.lag > trustedLag {
				delete(ev.failing, r.name) // analytics_missing says why
				continue
			}
		}
		found, err := ev.check(ctx, round, r)
		if err != nil && ev.failing[r.name] == nil && ctx.Err() == nil {
			ev.log.Error("an alert rule cannot be checked", "rule", r.name, "error", err)
		}
		ev.failing[r.name] = err
		if err == nil {
			changed = append(changed, ev.observe(r, found, now)...)
		}
	}
	ev.rounds++
	if r, enabled := ev.rule(ruleFailing); enabled {
		changed = append(changed, ev.observe(r, ev.failures(), now)...)
	}
	return append(changed, ev.endDisabled(now)...)
}

// saveReworded stores the alerts whose text has changed, for the console. That sends no notice.
func (ev *evaluator) saveReworded(ctx context.Context) error {
	for _, e := range ev.alerts {
		if !e.reworded {
			continue
		}
		if err := ev.save(ctx, e, false); err != nil {
			return err
		}
		e.reworded = false
	}
	return nil
}

// endDisabled resolves the alerts of the rules that have left the config, and returns them.
func (ev *evaluator) endDisabled(now time.Time) (changed []*storedAlert) {
	for _, e := range ev.inOrder() {
		if _, enabled := ev.rule(e.Rule); !enabled && e.Status == Firing {
			e.Status, e.ResolvedAt = Resolved, now.UTC()
			changed = append(changed, e)
		}
	}
	return changed
}

func (ev *evaluator) check(ctx context.Context, round *round, r rule) ([]finding, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	// A custom rule can change nothing, and its rows cannot fill memory.
	ctx = ch.Context(ctx, ch.WithSettings(ch.Settings{"readonly": 2, "max_result_rows": 100_000}))
	firing := ev.firing(r.name)
	in := &checkInput{round: round, Tuning: r.Tuning, firing: func(s Subject) bool { return firing[s] != nil }}
	found, err := r.check(ctx, in)
	for _, f := range found {
		if r.expected != nil && r.expected(in, f.Subject) {
			ev.inhibit(r, f.Subject, round.now)
		}
	}
	return found, err
}

// failures is one finding for all the rules that fail, since they often have one cause.
func (ev *evaluator) failures() []finding {
	var names []string
	for _, r := range ev.rules {
		if ev.failing[r.name] != nil {
			names = append(names, r.name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []finding{{summary: fmt.Sprintf("the alert rules %v cannot be checked: %v", names, ev.failing[names[0]])}}
}
