package console

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/schemas"
)

// countingTime is how long one snapshot may spend on the backlogs. The next goes on from there.
const countingTime = 2 * time.Second

// unreadCounter counts the events in a backlog that are the processor's own. Offsets cannot tell, because
// all processors share the topic. It reads each record once, for as long as the processor stands still.
type unreadCounter struct {
	mu     sync.Mutex
	counts map[string]*unreadCount
}

// unreadCount is the processor's own events from the offsets in from up to those in next, by partition.
type unreadCount struct {
	from, next []int64
	own        int64
}

// count returns the processor's unread events or, if that is not exact, the most that there can be.
func (u *unreadCounter) count(ctx context.Context, inst *operations.Installation, s *health.Status) (events int64, exact bool) {
	// A running processor has moved on before its backlog could be read, and a removed one has no selection.
	if s.Lag == 0 || s.Removed || s.State == health.StateRunning || s.State == health.StateHolding {
		return s.Lag, s.Lag == 0
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	count := u.counts[s.Processor]
	if count == nil || !slices.Equal(count.from, s.UnreadFrom) {
		count = &unreadCount{from: s.UnreadFrom, next: slices.Clone(s.UnreadFrom)}
		if u.counts == nil {
			u.counts = map[string]*unreadCount{}
		}
		u.counts[s.Processor] = count
	}
	_ = count.advance(ctx, inst, s.Processor, s.UnreadTo) // what it did not reach counts as the processor's
	var uncounted int64
	for p, end := range s.UnreadTo {
		uncounted += max(end-count.next[p], 0)
	}
	return count.own + uncounted, uncounted == 0
}

func (c *unreadCount) advance(ctx context.Context, inst *operations.Installation, processor string, ends []int64) error {
	selector, err := spec.NewSelector(inst.Processors[processor])
	if err != nil {
		return err
	}
	for record, err := range inst.Cluster.ScanRange(ctx, inst.Cluster.Topics.Events(), slices.Clone(c.next), ends) {
		if err != nil {
			return err
		}
		event, err := schemas.ParseEvent(record)
		if err != nil || isFor(processor, selector, inst.Sources, &event) { // every processor makes a dead letter of a damaged record
			c.own++
		}
		c.next[record.Partition] = record.Offset + 1
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	for p, end := range ends {
		c.next[p] = max(c.next[p], end)
	}
	return nil
}

// isFor reports whether a processor will have to decide on an event. One that its filter fails on becomes its dead letter.
func isFor(processor string, selector *spec.Selector, sources schemas.SourceNames, event *schemas.Event) bool {
	if event.Replay != nil {
		return event.Replay.Processor == processor
	}
	sources.Rename(event)
	selected, err := selector.Match(event)
	return selected || err != nil
}
