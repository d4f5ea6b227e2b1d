package ops

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hookline/hookline/schemas"
)

// AnyStatus as a [LetterFilter]'s status matches resolved letters too.
const AnyStatus schemas.DeadLetterStatus = "any"

// LetterFilter chooses dead letters. The zero value chooses all that are open.
type LetterFilter struct {
	Events
	// IDs holds letters' IDs, their first 11 or more characters, or event IDs.
	IDs       []string
	Processor string
	Status    schemas.DeadLetterStatus
	// Error is text to find, in any case, in the last error or the start of the last answer.
	Error string
}

// shortestID leaves one chance in four billion that a slip names another letter.
const shortestID = len("dl_") + 8

func (f *LetterFilter) matcher() (func(*Letter) bool, error) {
	status := cmp.Or(f.Status, schemas.DeadLetterOpen)
	if !slices.Contains([]schemas.DeadLetterStatus{schemas.DeadLetterOpen, schemas.DeadLetterReplayed, schemas.DeadLetterDiscarded, AnyStatus}, status) {
		return nil, fmt.Errorf("%q is not a status: choose open, replayed, discarded or any", status)
	}
	event, err := f.Events.matcher()
	if err != nil {
		return nil, err
	}
	text := strings.ToLower(f.Error)
	return func(l *Letter) bool {
		return (status == AnyStatus || status == l.Status) && (f.Processor == "" || f.Processor == l.Processor) &&
			(text == "" || strings.Contains(strings.ToLower(l.Error+"\n"+l.Response), text)) &&
			event(&schemas.Event{ID: l.EventID, Type: l.EventType, Source: l.Source, ObjectID: l.ObjectID}, l.At)
	}, nil
}

// named reports whether one of ids names l, and strikes each that does from unmet.
func (l *Letter) named(ids, unmet map[string]bool) (named bool) {
	try := func(name string) {
		if ids[name] {
			named = true
			delete(unmet, name)
		}
	}
	for n := min(shortestID, len(l.ID)); n <= len(l.ID); n++ {
		try(l.ID[:n])
	}
	try(l.EventID)
	return named
}

// Letters lists the dead letters that match, oldest first. An ID or processor that names nothing at
// all is [ErrNotFound].
func (o *Ops) Letters(ctx context.Context, filter LetterFilter) ([]Letter, error) {
	match, err := filter.matcher()
	if err != nil {
		return nil, err
	}
	letters, known := []Letter{}, filter.Processor == ""
	ids, unmet := setOf(filter.IDs), setOf(filter.IDs)
	err = o.letters.read(ctx, o.cluster, func(byID map[string]*Letter) {
		for _, letter := range byID {
			known = known || letter.Processor == filter.Processor
			if (len(ids) == 0 || letter.named(ids, unmet)) && match(letter) {
				letters = append(letters, *letter)
			}
		}
	})
	if err == nil && !known {
		_, err = o.configured(filter.Processor)
	}
	if err == nil && len(unmet) > 0 {
		err = fmt.Errorf("dead letter %q %w: see `hookline dlq list --status any`", slices.Sorted(maps.Keys(unmet))[0], ErrNotFound)
	}
	slices.SortFunc(letters, byDeath)
	return letters, err
}

// byDeath puts an object's letters in the order in which they were handed over.
func byDeath(a, b Letter) int {
	return cmp.Or(a.At.Compare(b.At), a.ReceivedAt.Compare(b.ReceivedAt), cmp.Compare(a.ID, b.ID))
}

// Whole is a dead letter with all that it keeps.
type Whole struct {
	Letter
	IdempotencyKey string `json:"idempotency_key"`
	// ReplayOf is the earlier letter, if it was a replay of that one that died.
	ReplayOf string            `json:"replay_of,omitempty"`
	Failures []schemas.Failure `json:"failures"`
	Headers  []schemas.Header  `json:"-"`
	Payload  []byte            `json:"-"`
}

// Whole reads the rest of letters that [Ops.Letters] listed. After an error it yields no more.
func (o *Ops) Whole(ctx context.Context, letters []Letter) iter.Seq2[Whole, error] {
	return func(yield func(Whole, error) bool) {
		for batch := range batches(letters) {
			loaded, err := o.load(ctx, batch)
			for _, listed := range batch {
				d := loaded[listed.ID]
				if d == nil {
					yield(Whole{}, cmp.Or(err, fmt.Errorf("dead letter %s %w as it was listed: list it again", listed.ID, ErrNotFound)))
					return
				}
				whole := Whole{Letter: listed, IdempotencyKey: d.IdempotencyKey, Failures: d.Failures, Headers: d.Event.Headers, Payload: d.Event.Payload}
				if d.Event.Replay != nil {
					whole.ReplayOf = d.Event.Replay.DeadLetter
				}
				if !yield(whole, nil) {
					return
				}
			}
		}
	}
}

// batches cuts letters into runs that fit in memory.
func batches(letters []Letter) iter.Seq[[]Letter] {
	return func(yield func([]Letter) bool) {
		for len(letters) > 0 {
			n := 0
			for bytes := 0; n < min(len(letters), batchRecords) && bytes < batchBytes; n++ {
				bytes += letters[n].bytes
			}
			if !yield(letters[:n]) {
				return
			}
			letters = letters[n:]
		}
	}
}

// load reads letters whole, less any that compaction has replaced.
func (o *Ops) load(ctx context.Context, letters []Letter) (map[string]*schemas.DeadLetter, error) {
	offsets := map[string]int64{}
	var from, to []int64
	for _, l := range letters {
		for len(to) <= int(l.partition) {
			from, to = append(from, math.MaxInt64), append(to, 0)
		}
		from[l.partition], to[l.partition] = min(from[l.partition], l.offset), max(to[l.partition], l.offset+1)
		offsets[l.ID] = l.offset
	}
	whole := map[string]*schemas.DeadLetter{}
	for record, err := range o.cluster.ScanRange(ctx, o.cluster.Topics.DLQ(), from, to) {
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
		whole[letter.ID] = &letter
	}
	return whole, nil
}
