package waiting

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/status"
	"github.com/hookline/hookline/processors/janitor"
	"github.com/hookline/hookline/processors/state"
	"github.com/hookline/hookline/schemas"
)

const (
	// serialsPerRequest keeps a request near 50 KB, far below a broker's default limit of 1 MB.
	serialsPerRequest = 5000
	// pollEvery is about as often as a processor with little to do makes a checkpoint.
	pollEvery = 250 * time.Millisecond
)

var errGrown = errors.New("partitions were added meanwhile, which voids the request: choose the events again")

// target is an event that an action is for.
type target struct {
	state.Ref
	turn     int64
	identity schemas.Hash
	// failedAt is its last failure before the request, in Unix nanoseconds.
	failedAt int64
}

func identityOf(source, tenant, id string) schemas.Hash { return schemas.HashOf(source, tenant, id) }

func lastFailure(progress *schemas.Progress) int64 {
	if n := len(progress.Failures); n > 0 {
		return progress.Failures[n-1].At.UnixNano()
	}
	return 0
}

// processorRequests is an action's work on one processor.
type processorRequests struct {
	WaitingResult
	partitions int32
	targets    []target
	// chosen names the first of them.
	chosen operations.Affected
	// open has the events that the state shows no effect on yet, by the key of their request.
	open map[string][]target
	// finished counts, by identity, the events that have left the state since they were asked for.
	finished map[schemas.Hash]int
}

// Act asks the processors to retry or give up those of the chosen events that allow it, and
// waits up to timeout for their states to show the effect. A request that is unanswered by then, or
// when ctx ends, stands for [schemas.WaitingRequestLife]. It holds about 100 bytes for each event.
func (q *Queue) Act(ctx context.Context, chosen *Selection, what schemas.WaitingAction, action operations.Action, timeout time.Duration) ([]WaitingResult, error) {
	if err := janitor.RemoveExpiredRequests(ctx, q.inst.Cluster, time.Now()); err != nil {
		return nil, operations.ExplainMissingTopic(err)
	}
	all, err := chosen.byProcessor(what)
	if err != nil {
		return nil, err
	}
	lettersFrom, err := q.inst.Cluster.Ends(ctx, q.inst.Cluster.Topics.DLQ())
	if err != nil {
		return nil, err
	}
	for _, requests := range all {
		if err := q.sendRequests(ctx, requests, action.By); err != nil {
			return nil, err
		}
	}
	if err := q.awaitRequests(ctx, all, action, time.Now().Add(timeout)); err != nil {
		return nil, fmt.Errorf("the request was made and stands for %s, but its effect is not known: %w", requestLife, err)
	}
	if err := q.countDead(ctx, all, lettersFrom); err != nil {
		return nil, fmt.Errorf("the request was made, but the new dead letters cannot be counted: %w", err)
	}
	results := []WaitingResult{}
	for _, requests := range all {
		results = append(results, requests.WaitingResult)
	}
	return results, nil
}

func (w *Selection) byProcessor(what schemas.WaitingAction) ([]*processorRequests, error) {
	all := map[string]*processorRequests{}
	for event, err := range w.All() {
		if err != nil {
			return nil, err
		}
		if !event.Status.Allows(what) {
			continue
		}
		requests := all[event.Processor]
		if requests == nil {
			requests = &processorRequests{
				WaitingResult: WaitingResult{Processor: event.Processor, Action: what}, partitions: w.partitions[event.Processor],
				open: map[string][]target{}, finished: map[schemas.Hash]int{},
			}
			all[event.Processor] = requests
		}
		requests.targets = append(requests.targets, target{Ref: event.ref, turn: event.turn, identity: identityOf(event.Source, event.Tenant, event.EventID)})
		requests.chosen.Add(event.Source, event.Tenant, event.EventID)
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *processorRequests) int { return cmp.Compare(a.Processor, b.Processor) }), nil
}

// sendRequests reads the state again first: the operator may have taken minutes to confirm, and a
// failure in that time is no answer to the request.
func (q *Queue) sendRequests(ctx context.Context, r *processorRequests, by string) error {
	byPartition := make([][]target, r.partitions)
	err := q.readState(ctx, r.Processor, func(stored *state.Events) error {
		if stored.Partitions() != r.partitions {
			return errGrown
		}
		for _, t := range r.targets {
			if progress, waits := stored.Progress(t.Ref); waits {
				t.failedAt = lastFailure(&progress)
				byPartition[t.Partition] = append(byPartition[t.Partition], t)
				r.Requested++
			}
		}
		return nil
	})
	r.FinishedBefore, r.Unanswered, r.targets = len(r.targets)-r.Requested, r.Requested, nil
	if err != nil || r.Requested == 0 {
		return err
	}
	var records []*kgo.Record
	nonce := rand.Text()
	for partition, targets := range byPartition {
		// An object's dead letters are replayed in the order in which they died.
		slices.SortFunc(targets, func(a, b target) int { return cmp.Compare(a.turn, b.turn) })
		for chunk := range slices.Chunk(targets, serialsPerRequest) {
			request := schemas.WaitingRequest{At: time.Now(), By: by, Action: r.Action, Partition: int32(partition), Partitions: r.partitions}
			for _, t := range chunk {
				request.Serials = append(request.Serials, t.Serial)
			}
			value, err := json.Marshal(request)
			if err != nil {
				return err
			}
			// An owner takes requests in the order of their keys.
			key := fmt.Sprintf("%s%s/%s-%06d", schemas.ControlWaiting, r.Processor, nonce, len(records))
			r.open[key] = chunk
			records = append(records, &kgo.Record{Topic: q.inst.Cluster.Topics.Control(), Key: []byte(key), Value: value})
		}
	}
	if err := q.inst.Cluster.Write(ctx, records...); err != nil {
		return fmt.Errorf("write the requests: %w", err)
	}
	kind := schemas.ChangeRetry
	if r.Action == schemas.WaitingGiveUp {
		kind = schemas.ChangeGiveUp
	}
	r.chosen.Count = r.Requested
	q.inst.NoteAffected(ctx, kind, r.Processor, operations.Action{By: by}, &r.chosen, "waiting event")
	return nil
}

// awaitRequests returns when every request is answered or cannot be for now, or at the deadline.
func (q *Queue) awaitRequests(ctx context.Context, all []*processorRequests, action operations.Action, deadline time.Time) error {
	for {
		answered, expecting := 0, false
		for _, r := range all {
			if err := q.checkRequests(ctx, r); err != nil {
				return err
			}
			answered += r.FinishedBefore + r.Requested - r.Unanswered
			expecting = expecting || r.Unanswered > 0 && !r.cannotAnswer()
		}
		action.Report(answered)
		if !expecting || time.Now().After(deadline) {
			return nil
		}
		if !retry.Sleep(ctx, pollEvery) {
			return ctx.Err()
		}
	}
}

// checkRequests counts the effects that the state shows, and removes each request that has had all of its own.
func (q *Queue) checkRequests(ctx context.Context, r *processorRequests) error {
	if r.Unanswered == 0 {
		return nil
	}
	err := q.readState(ctx, r.Processor, func(stored *state.Events) error {
		if stored.Partitions() != r.partitions {
			return errGrown
		}
		for key, targets := range r.open {
			r.open[key] = slices.DeleteFunc(targets, func(t target) bool { return r.countEffect(stored, t) })
		}
		return nil
	})
	if err != nil {
		return err
	}
	for key, targets := range r.open {
		if len(targets) > 0 {
			continue
		}
		if err := q.inst.Cluster.Delete(ctx, key); err != nil {
			return err
		}
		delete(r.open, key)
	}
	r.State = ""
	if r.Unanswered == 0 {
		return nil
	}
	current, err := status.ProgressOf(ctx, q.inst, r.Processor)
	r.State = current.State
	if current.Replicas == 0 {
		r.State = health.StateDown // whatever else it is
	}
	return err
}

// countEffect reports whether the request has had its effect on an event.
func (r *processorRequests) countEffect(stored *state.Events, t target) bool {
	progress, waits := stored.Progress(t.Ref)
	switch {
	case !waits:
		r.finished[t.identity]++
		r.Handled++ // until its dead letter is found
	case r.Action == schemas.WaitingRetry && lastFailure(&progress) != t.failedAt:
		r.FailedAgain++
	default:
		return false
	}
	r.Unanswered--
	return true
}

// countDead tells which of the finished events became dead letters, since the state only shows that they are gone.
func (q *Queue) countDead(ctx context.Context, all []*processorRequests, from []int64) error {
	if !slices.ContainsFunc(all, func(r *processorRequests) bool { return r.Handled > 0 }) {
		return nil
	}
	// A transaction can show in the state a moment before it does here, so this reads past those that are open.
	topic := q.inst.Cluster.Topics.DLQ()
	ends, err := q.inst.Cluster.Admin.ListEndOffsets(ctx, topic)
	if err := cmp.Or(err, ends.Error()); err != nil {
		return err
	}
	to := make([]int64, len(from))
	ends.Each(func(end kadm.ListedOffset) {
		if int(end.Partition) < len(to) {
			to[end.Partition] = end.Offset
		}
	})
	for record, err := range q.inst.Cluster.ScanRange(ctx, topic, from, to) {
		if err != nil {
			return err
		}
		letter, err := schemas.ParseDeadLetter(record)
		if err != nil || letter.Status != schemas.DeadLetterOpen {
			continue
		}
		q.inst.Sources.Rename(&letter.Event)
		identity := identityOf(letter.Event.Source, letter.Event.Tenant, letter.Event.ID)
		for _, r := range all {
			if r.Processor == letter.Processor && r.finished[identity] > 0 {
				r.finished[identity]--
				r.Handled--
				r.Dead++
			}
		}
	}
	return nil
}
