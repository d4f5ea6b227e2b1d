package deadletters

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

// Replay sends the letters of a [ReplayPlan] to their processors again, oldest first and with the same
// idempotency keys, and marks them replayed. It skips any that has changed since it was
// listed, and returns how many it sent.
//
// A replay's ID is derived from the letter and its count of replays. So two operators who act at once cause one
// call, and after an error it is safe to try again.
func (q *Queue) Replay(ctx context.Context, letters Listing, action operations.Action) (int, error) {
	return q.resolve(ctx, letters, schemas.DeadLetterReplayed, action)
}

// Discard marks listed letters discarded. It skips any that has changed since it was
// listed, and returns how many it marked.
func (q *Queue) Discard(ctx context.Context, letters Listing, action operations.Action) (int, error) {
	return q.resolve(ctx, letters, schemas.DeadLetterDiscarded, action)
}

func (q *Queue) resolve(ctx context.Context, letters Listing, status schemas.DeadLetterStatus, action operations.Action) (done int, err error) {
	if err := q.index.read(ctx, q.inst.Cluster, func() {}); err != nil {
		return 0, err
	}
	changed := func(listed Letter) bool {
		now, known := q.index.at(orderKey(&listed)) // these keys are in listing order, so this is quicker than a lookup by ID
		return !known || now.offset != listed.offset
	}
	affected := map[string]*operations.Affected{}
	defer q.noteResolved(ctx, affected, status, action)
	for batch, err := range batches(letters) {
		if err == nil {
			err = q.index.view(func() { batch = slices.DeleteFunc(batch, changed) })
		}
		if err != nil {
			return done, err
		}
		resolved, err := q.resolveBatch(ctx, batch, status, action)
		if err != nil {
			return done, err
		}
		for _, l := range resolved {
			if affected[l.Processor] == nil {
				affected[l.Processor] = &operations.Affected{}
			}
			affected[l.Processor].Add(l.Source, l.Tenant, l.EventID)
		}
		done += len(resolved)
		action.Report(done)
	}
	return done, nil
}

// noteResolved records one change for each processor.
func (q *Queue) noteResolved(ctx context.Context, affected map[string]*operations.Affected, status schemas.DeadLetterStatus, action operations.Action) {
	kind := schemas.ChangeReplay
	if status == schemas.DeadLetterDiscarded {
		kind = schemas.ChangeDiscard
	}
	for processor, letters := range affected {
		q.inst.NoteAffected(ctx, kind, processor, action, letters, "dead letter")
	}
}

// resolveBatch returns the letters that it resolved.
func (q *Queue) resolveBatch(ctx context.Context, letters []Letter, status schemas.DeadLetterStatus, action operations.Action) (resolved []Letter, err error) {
	loaded, err := q.load(ctx, letters)
	if err != nil {
		return nil, err
	}
	var replays, marks []*kgo.Record
	now := time.Now()
	for _, listed := range letters {
		letter := loaded[listed.ID]
		if letter == nil || letter.Erased && status == schemas.DeadLetterReplayed {
			continue
		}
		if status == schemas.DeadLetterReplayed {
			replays = append(replays, q.inst.ReplayRecord(&letter.Event, schemas.Replay{
				ID:        schemas.HashOf(letter.ID, strconv.Itoa(letter.Replays)).String(),
				Processor: letter.Processor, By: action.By, Force: action.Force, DeadLetter: letter.ID, IdempotencyKey: letter.IdempotencyKey,
			}, now))
			letter.Replays++
		}
		letter.Status, letter.ResolvedAt, letter.ResolvedBy = status, now, action.By
		marks, resolved = append(marks, letter.Record(q.inst.Cluster.Topics.DLQ())), append(resolved, listed)
	}
	// In this order, a failure between the two leaves a letter open, never marked and unsent.
	if err := q.inst.Cluster.Write(ctx, replays...); err != nil {
		return nil, fmt.Errorf("write the replays: %w", err)
	}
	if err := q.inst.Cluster.Write(ctx, marks...); err != nil {
		return nil, fmt.Errorf("mark the dead letters %s: %w", status, err)
	}
	return resolved, nil
}
