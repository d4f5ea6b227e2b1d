package deadletters

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

// Detail is a dead letter with all that it keeps.
type Detail struct {
	Letter
	IdempotencyKey string `json:"idempotency_key"`
	// ReplayOf is the earlier letter, if it was a replay of that one that died.
	ReplayOf string            `json:"replay_of,omitempty"`
	Failures []schemas.Failure `json:"failures"`
	Headers  []schemas.Header  `json:"-"`
	// Payload lacks what the config keeps out of ClickHouse, and PayloadKept says how much that is.
	Payload      []byte `json:"-"`
	PayloadKept  string `json:"payload_kept"`
	PayloadBytes int    `json:"payload_bytes"`
}

// Details reads the rest of letters that [Queue.List] listed. After an error it yields no more.
func (q *Queue) Details(ctx context.Context, letters Listing) iter.Seq2[Detail, error] {
	return func(yield func(Detail, error) bool) {
		for batch, err := range batches(letters) {
			if err != nil {
				yield(Detail{}, err)
				return
			}
			loaded, err := q.load(ctx, batch)
			for _, listed := range batch {
				d := loaded[listed.ID]
				if d == nil {
					yield(Detail{}, cmp.Or(err, fmt.Errorf("dead letter %s %w as it was listed: list it again", listed.ID, operations.ErrNotFound)))
					return
				}
				rule := q.inst.Privacy[listed.Source]
				redactFailures(d, rule)
				detail := Detail{Letter: listed, IdempotencyKey: d.IdempotencyKey, Failures: d.Failures, PayloadBytes: len(d.Event.Payload)}
				payload, kept := rule.Payload(&d.Event)
				detail.Payload, detail.PayloadKept = payload, string(kept)
				if d.Erased {
					detail.PayloadKept = erasure.Kept
				}
				if kept == redact.None {
					d.Event.Headers = nil
				}
				for _, header := range d.Event.Headers {
					detail.Headers = append(detail.Headers, rule.Header(header))
				}
				if d.Event.Replay != nil {
					detail.ReplayOf = d.Event.Replay.DeadLetter
				}
				if !yield(detail, nil) {
					return
				}
			}
		}
	}
}

// batches cuts letters into runs that fit in memory with their payloads.
func batches(letters Listing) iter.Seq2[[]Letter, error] {
	return func(yield func([]Letter, error) bool) {
		var batch []Letter
		bytes := 0
		for letter, err := range letters {
			if err != nil {
				yield(nil, err)
				return
			}
			batch, bytes = append(batch, letter), bytes+letter.bytes
			if len(batch) == operations.BatchRecords || bytes >= operations.BatchBytes {
				if !yield(batch, nil) {
					return
				}
				batch, bytes = nil, 0
			}
		}
		if len(batch) > 0 {
			yield(batch, nil)
		}
	}
}

// widestGap is about as many records as can be read in the time that a new scan takes to start.
const widestGap = 1000

// offsetRanges yields ranges of offsets, by partition, that between them hold the letters. Letters that
// died together are far apart once some are resolved, and to read all between for each batch is quadratic.
func offsetRanges(letters []Letter) iter.Seq2[[]int64, []int64] {
	return func(yield func(from, to []int64) bool) {
		var wanted [][]int64
		for _, l := range letters {
			wanted = append(wanted, make([][]int64, max(l.partition+1-len(wanted), 0))...)
			wanted[l.partition] = append(wanted[l.partition], l.offset)
		}
		for _, offsets := range wanted {
			slices.Sort(offsets)
		}
		for left := len(letters); left > 0; {
			from, to := make([]int64, len(wanted)), make([]int64, len(wanted))
			for p, offsets := range wanted {
				n := 0
				for ; n < len(offsets) && (n == 0 || offsets[n]-offsets[n-1] <= widestGap); n++ {
					from[p], to[p] = offsets[0], offsets[n]+1
				}
				wanted[p], left = offsets[n:], left-n
			}
			if !yield(from, to) {
				return
			}
		}
	}
}

// load reads the full records of letters, except any that compaction has replaced.
func (q *Queue) load(ctx context.Context, letters []Letter) (map[string]*schemas.DeadLetter, error) {
	offsets := map[string]int64{}
	for _, l := range letters {
		offsets[l.ID] = l.offset
	}
	erased, err := q.inst.Erased(ctx)
	if err != nil {
		return nil, err
	}
	loaded := map[string]*schemas.DeadLetter{}
	for from, to := range offsetRanges(letters) {
		for record, err := range q.inst.Cluster.ScanRange(ctx, q.inst.Cluster.Topics.DLQ(), from, to) {
			if err != nil {
				return nil, err
			}
			if offset, wanted := offsets[string(record.Key)]; !wanted || offset != record.Offset {
				continue
			}
			letter, err := schemas.ParseDeadLetter(record)
			if err == nil {
				letter.Event, err = schemas.DecodeEvent(letter.Event.Encode()) // a copy, to let go of the fetched batch
			}
			if err != nil {
				return nil, fmt.Errorf("dead letter %s: %w", record.Key, err)
			}
			erased.EraseLetter(&letter)
			loaded[letter.ID] = &letter
		}
	}
	return loaded, nil
}
