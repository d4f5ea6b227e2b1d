package deadletters

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/schemas"
)

// CheckReplay returns the error for which [Queue.Replay] would refuse, before it sent any.
func (q *Queue) CheckReplay(letters Listing, force bool) error {
	erased, others := "", false
	for letter, err := range letters {
		if err != nil {
			return err
		}
		if letter.Erased {
			erased = letter.ID
			continue
		}
		others = true
		cfg, err := q.inst.Processor(letter.Processor)
		if err != nil {
			return fmt.Errorf("nothing would read a replay of dead letter %s: %w", letter.ID, err)
		}
		if !force && cfg.OnStale == spec.Skip && letter.versioned && time.Since(letter.ReceivedAt) > cfg.DedupWindow {
			return fmt.Errorf("dead letter %s is older than the dedup_window of %s, so nothing tells if it would overwrite newer state: "+
				"replay it with --force, discard it, or leave it out with --since", letter.ID, letter.Processor)
		}
	}
	if erased != "" && !others {
		return fmt.Errorf("the event of dead letter %s is erased, so nothing is left to replay", erased)
	}
	return nil
}

// Replay sends listed letters to their processors again, oldest first and with the same
// idempotency keys, and marks them replayed. It skips any that has changed since it was
// listed, and returns how many it sent.
//
// A replay's ID is derived from the letter and its count of replays. So two operators who act at once cause one
// call, and after an error it is safe to try again.
func (q *Queue) Replay(ctx context.Context, letters Listing, action operations.Action) (int, error) {
	if err := q.CheckReplay(letters, action.Force); err != nil {
		return 0, err
	}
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
	counts := map[string]int{}
	defer q.noteResolved(ctx, counts, status, action)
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
		for _, processor := range resolved {
			counts[processor]++
		}
		done += len(resolved)
		action.Report(done)
	}
	return done, nil
}

// noteResolved records one change for each processor.
func (q *Queue) noteResolved(ctx context.Context, counts map[string]int, status schemas.DeadLetterStatus, action operations.Action) {
	kind := schemas.ChangeReplay
	if status == schemas.DeadLetterDiscarded {
		kind = schemas.ChangeDiscard
	}
	for processor, count := range counts {
		q.inst.Note(ctx, kind, processor, action.By, action.Detail(count, "dead letters"))
	}
}

// resolveBatch returns the processor of each letter that it resolved.
func (q *Queue) resolveBatch(ctx context.Context, letters []Letter, status schemas.DeadLetterStatus, action operations.Action) (resolved []string, err error) {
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
				Processor: letter.Processor, Force: action.Force, DeadLetter: letter.ID, IdempotencyKey: letter.IdempotencyKey,
			}, now))
			letter.Replays++
		}
		letter.Status, letter.ResolvedAt, letter.ResolvedBy = status, now, action.By
		marks, resolved = append(marks, letter.Record(q.inst.Cluster.Topics.DLQ())), append(resolved, letter.Processor)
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
