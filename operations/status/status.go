// Package status reads each processor's lag, waiting events, failing routes and replicas from Kafka.
//
// This package is hookline's own: its API can change in any release.
package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
)

// Reader reads statuses. It is safe for concurrent use, and must be closed.
type Reader struct {
	inst    *operations.Installation
	letters *deadletters.Queue
}

// Open returns a reader. Keep it for repeated reads: it then reads only the dead letters that are new.
func Open(inst *operations.Installation) *Reader {
	return &Reader{inst: inst, letters: deadletters.Open(inst)}
}

// Follow is [Open] for a role. Until it is closed, the reader follows the dead letters and publishes their counts for the commands.
func Follow(inst *operations.Installation) *Reader {
	r := Open(inst)
	go r.letters.Follow()
	return r
}

// Close frees the index of dead letters.
func (r *Reader) Close() { r.letters.Close() }

// DeadLetters is the queue in which r counts. A caller that also lists dead letters uses it to share the index.
func (r *Reader) DeadLetters() *deadletters.Queue { return r.letters }

// DeadLettersSince counts each processor's open dead letters that are no older than since.
func (r *Reader) DeadLettersSince(ctx context.Context, since time.Time) (map[string]int, error) {
	letters, err := r.letters.List(ctx, deadletters.Filter{EventFilter: operations.EventFilter{Since: since}})
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	err = letters.Each(func(letter *deadletters.Letter) { counts[letter.Processor]++ })
	return counts, err
}

// All lists the processors in the config by name, and then those that have been removed from it.
func (r *Reader) All(ctx context.Context) ([]health.Status, error) {
	return readStatuses(ctx, r.inst, r.letters, func(string) bool { return true })
}

// Removed is [Reader.All] for the removed processors alone. It costs little if there are none.
func (r *Reader) Removed(ctx context.Context) ([]health.Status, error) {
	return readStatuses(ctx, r.inst, r.letters, func(name string) bool {
		_, configured := r.inst.Processors[name]
		return !configured
	})
}

// Of reads the status of one processor.
func (r *Reader) Of(ctx context.Context, processor string) (health.Status, error) {
	return statusOf(ctx, r.inst, r.letters, processor)
}

// Of is [Reader.Of] for a caller that asks only once.
func Of(ctx context.Context, inst *operations.Installation, processor string) (health.Status, error) {
	reader := Open(inst)
	defer reader.Close()
	return reader.Of(ctx, processor)
}

// ProgressOf is [Of] without the count of dead letters, which may take a read of their whole topic.
func ProgressOf(ctx context.Context, inst *operations.Installation, processor string) (health.Status, error) {
	return statusOf(ctx, inst, nil, processor)
}

func statusOf(ctx context.Context, inst *operations.Installation, letters *deadletters.Queue, processor string) (health.Status, error) {
	statuses, err := readStatuses(ctx, inst, letters, func(name string) bool { return name == processor })
	if err != nil {
		return health.Status{}, err
	}
	if len(statuses) == 0 {
		_, err := inst.Processor(processor)
		return health.Status{}, err
	}
	return statuses[0], nil
}

func readStatuses(ctx context.Context, inst *operations.Installation, letters *deadletters.Queue, wanted func(name string) bool) ([]health.Status, error) {
	facts, err := inst.Facts(ctx)
	if err != nil {
		return nil, err
	}
	statuses := []health.Status{}
	for _, name := range append(slices.Sorted(maps.Keys(inst.Processors)), inst.RemovedProcessors(facts)...) {
		if wanted(name) {
			_, configured := inst.Processors[name]
			statuses = append(statuses, health.Status{Processor: name, Removed: !configured})
		}
	}
	if len(statuses) == 0 {
		return statuses, nil
	}
	var open map[string]int
	if letters != nil {
		open, err = letters.CountOpen(ctx)
		if err != nil {
			return nil, err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4) // each may hold a fetch from every broker
	for i := range statuses {
		status := &statuses[i]
		status.OpenDeadLetters = open[status.Processor]
		group.Go(func() error {
			if err := fill(ctx, inst, status, facts); err != nil {
				return fmt.Errorf("processor %s: %w", status.Processor, err)
			}
			return nil
		})
	}
	return statuses, group.Wait()
}

func fill(ctx context.Context, inst *operations.Installation, s *health.Status, facts kafka.Facts) error {
	pauses, err := Pauses(facts, s.Processor)
	if err != nil {
		return err
	}
	if len(pauses) > 0 {
		s.Pause, s.LaterPauses = &pauses[0], pauses[1:]
	}
	name := inst.Cluster.Topics.ProcessorGroup(s.Processor)
	replicas, err := inst.Cluster.GroupSize(ctx, name)
	if err != nil {
		return fmt.Errorf("describe group %s: %w", name, err)
	}
	s.Replicas = replicas
	s.Standby, err = standbys(facts, s.Processor)
	if err != nil {
		return err
	}

	partitions, err := readPartitions(ctx, inst, s.Processor, facts)
	if err != nil {
		return err
	}
	unreadSince, err := oldestUnread(ctx, inst, partitions)
	if err != nil {
		return err
	}
	since := unreadSince
	for p, partition := range partitions {
		s.Lag += max(partition.End-max(partition.Next, partition.Start), 0)
		s.UnreadFrom, s.UnreadTo = append(s.UnreadFrom, max(partition.Next, partition.Start)), append(s.UnreadTo, partition.End)
		s.Lost += max(partition.Start-partition.Next, 0)
		s.Waiting += partition.Waiting
		s.WaitingBytes += partition.WaitingBytes
		since = health.Earlier(since, partition.OldestWaiting)
		if s.Replicas > 0 { // a breaker ends with its process, though its last report stays
			s.BreakerOpenedAt = health.Earlier(s.BreakerOpenedAt, partition.BreakerOpenedAt)
		}
		for _, held := range partition.Held {
			s.Held = health.AddHeld(s.Held, held)
		}
		if partition.Stopped != "" {
			s.Stopped = append(s.Stopped, health.Stop{Partition: int32(p), Reason: partition.Stopped})
		}
	}
	if s.Replicas > 0 { // with no calls being made, the last reports say nothing of the handler
		s.Failing, s.FailingRoutes = mergeFailing(partitions)
	}
	s.LagSeconds, s.UnreadSeconds, s.State = age(since), age(unreadSince), s.DeriveState()
	return nil
}

func age(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return max(time.Since(t), 0).Round(time.Millisecond).Seconds()
}
