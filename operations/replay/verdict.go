package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/processors/state"
	"github.com/hookline/hookline/schemas"
)

// verdict says whether an event that matches a request is sent, or why not.
type verdict int

const (
	send verdict = iota
	erased
	unselected
	undecided
	unfinished
	dead
	stale
)

// judge decides about the events of one request. It reads the processor's state and its dead letters once,
// so that the events that are sent are those that were planned.
type judge struct {
	Request
	inst     *operations.Installation
	cfg      spec.Config
	selector *spec.Selector
	letters  *deadletters.Queue
	snapshot *state.Snapshot
	// start has the offsets at which the processor begins in partitions that have no checkpoint.
	start []int64
	// filterError is why the filter failed on the latest event that is undecided.
	filterError error
	// open has the events that are open dead letters of the processor. It is nil until it is needed.
	open map[schemas.Hash]bool
}

// replayID is what the processor deduplicates an event's replay on.
func (r *Request) replayID(event *schemas.Event) string {
	if event.Window > 0 {
		return r.ID + "/" + event.DeliveryID
	}
	return r.ID
}

func (j *judge) locateStart(ctx context.Context) error {
	cluster := j.inst.Cluster
	facts, err := cluster.Facts(ctx)
	if err != nil {
		return err
	}
	start, err := j.cfg.Start.Locate(ctx, cluster, facts, j.Processor)
	if errors.Is(err, spec.ErrNoStart) {
		return fmt.Errorf("processor %s has never run, so it would start after the replay and miss it: start it, or run hookline migrate", j.Processor)
	}
	j.start = start.Offsets
	return err
}

func (j *judge) decide(ctx context.Context, event *schemas.Event, record *kgo.Record) (verdict, error) {
	erasures, err := j.inst.Erased(ctx)
	if err != nil || erasures.HasStored(event, record.Timestamp) {
		return erased, err
	}
	selected, err := j.selector.Match(event)
	if err != nil {
		j.filterError = err
		return undecided, nil
	}
	if !selected {
		return unselected, nil
	}
	// An event that is not finished, or whose dead letter is open, would take effect under its own key and under the replay's.
	if unread, err := j.snapshot.Unread(ctx, record.Partition, record.Offset, j.start); unread || err != nil {
		return unfinished, err
	}
	if waits, err := j.snapshot.Waits(ctx, event, j.replayID(event)); waits || err != nil {
		return unfinished, err
	}
	if isDead, err := j.hasOpenLetter(ctx, event); isDead || err != nil {
		return dead, err
	}
	if j.Force || j.cfg.OnStale != spec.Skip {
		return send, nil
	}
	if isStale, err := j.snapshot.Stale(ctx, state.VersionOf(event), event.ReceivedAt, j.cfg.DedupWindow); isStale || err != nil {
		return stale, err
	}
	return send, nil
}

func (j *judge) hasOpenLetter(ctx context.Context, event *schemas.Event) (bool, error) {
	if j.open == nil {
		if err := j.readOpenLetters(ctx); err != nil {
			return false, err
		}
	}
	return j.open[schemas.HashOf(event.Source, event.Tenant, event.ID)], nil
}

func (j *judge) readOpenLetters(ctx context.Context) error {
	j.open = map[schemas.Hash]bool{}
	counts, err := j.letters.CountOpen(ctx)
	if err != nil || counts[j.Processor] == 0 {
		return err
	}
	letters, err := j.letters.List(ctx, deadletters.Filter{Processor: j.Processor, EventFilter: operations.EventFilter{EventIDs: j.Filter.EventIDs}})
	if err != nil {
		return err
	}
	return letters.Each(func(l *deadletters.Letter) { j.open[schemas.HashOf(l.Source, l.Tenant, l.EventID)] = true })
}
