package deadletters

import (
	"context"
	"errors"
	"fmt"

	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/processors/state"
)

// ReplayPlan sorts dead letters by whether a replay would reach the handler. It must be closed.
type ReplayPlan struct {
	// Letters would reach it, and Count counts them.
	Letters Listing
	Count   int
	// Stale counts the rest, which their processors would skip. A replay would only hide them, so they are left as they are.
	Stale int

	snapshots map[string]*state.Snapshot
}

// ErrErased marks a replay of erased letters alone. Among others, they are left out.
var ErrErased = errors.New("is erased, so nothing is left to replay")

// PlanReplay sends nothing. With force, no letter is stale. It refuses letters that no processor would read.
func (q *Queue) PlanReplay(ctx context.Context, letters Listing, force bool) (*ReplayPlan, error) {
	plan := &ReplayPlan{snapshots: map[string]*state.Snapshot{}}
	stale := func(l *Letter) (bool, error) {
		cfg, err := q.inst.Processor(l.Processor)
		if err != nil {
			return false, fmt.Errorf("nothing would read a replay of dead letter %s: %w", l.ID, err)
		}
		if force || cfg.OnStale != spec.Skip || !l.version.Version.Known {
			return false, nil
		}
		if plan.snapshots[l.Processor] == nil {
			snapshot, err := state.OpenSnapshot(ctx, q.inst.Cluster, l.Processor)
			if err != nil {
				return false, err
			}
			plan.snapshots[l.Processor] = snapshot
		}
		return plan.snapshots[l.Processor].Stale(ctx, l.version, l.ReceivedAt, cfg.DedupWindow)
	}
	erased := ""
	plan.Letters = func(yield func(Letter, error) bool) {
		plan.Stale = 0
		for letter, err := range letters {
			if letter.Erased {
				erased = letter.ID
				continue
			}
			skipped := false
			if err == nil {
				skipped, err = stale(&letter)
			}
			if skipped && err == nil {
				plan.Stale++
				continue
			}
			if !yield(letter, err) || err != nil {
				return
			}
		}
	}
	var err error
	plan.Count, err = plan.Letters.Count()
	if err == nil && erased != "" && plan.Count+plan.Stale == 0 {
		err = fmt.Errorf("the event of dead letter %s %w", erased, ErrErased)
	}
	if err != nil {
		plan.Close()
		return nil, err
	}
	return plan, nil
}

// Close frees what was read of the processors' states.
func (p *ReplayPlan) Close() {
	for _, snapshot := range p.snapshots {
		snapshot.Close()
	}
}
