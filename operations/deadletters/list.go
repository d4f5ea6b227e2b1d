package deadletters

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hookline/hookline/internal/scratch"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

// AnyStatus as a [Filter]'s status matches resolved letters too.
const AnyStatus schemas.DeadLetterStatus = "any"

// Filter chooses dead letters. The zero value chooses all that are open.
type Filter struct {
	operations.EventFilter
	// IDs holds letters' IDs, their first 11 or more characters, or event IDs.
	IDs       []string
	Processor string
	Status    schemas.DeadLetterStatus
	// Error is text to find, in any case, in the last error or the excerpt of the last answer.
	Error string
	// Group is the key of one [Group].
	Group string
}

// shortestID leaves one chance in four billion that a typing mistake names another letter.
const shortestID = len("dl_") + 8

func (f *Filter) letterMatcher() (func(*Letter) bool, error) {
	status := cmp.Or(f.Status, schemas.DeadLetterOpen)
	if !slices.Contains([]schemas.DeadLetterStatus{schemas.DeadLetterOpen, schemas.DeadLetterReplayed, schemas.DeadLetterDiscarded, AnyStatus}, status) {
		return nil, fmt.Errorf("%q is not a status: choose open, replayed, discarded or any", status)
	}
	event, err := f.Matcher()
	if err != nil {
		return nil, err
	}
	text := strings.ToLower(f.Error)
	return func(l *Letter) bool {
		return (status == AnyStatus || status == l.Status) && (f.Processor == "" || f.Processor == l.Processor) &&
			(text == "" || strings.Contains(strings.ToLower(l.Error+"\n"+l.Response), text)) &&
			event(&schemas.Event{ID: l.EventID, Type: l.EventType, Source: l.Source, Tenant: l.Tenant, ObjectID: l.ObjectID}, l.At)
	}, nil
}

// named reports whether one of ids names l, and deletes each that does from unmatched.
func (l *Letter) named(ids, unmatched map[string]bool) (named bool) {
	try := func(name string) {
		if ids[name] {
			named = true
			delete(unmatched, name)
		}
	}
	for n := min(shortestID, len(l.ID)); n <= len(l.ID); n++ {
		try(l.ID[:n])
	}
	try(l.EventID)
	return named
}

// Listing yields dead letters, oldest first, and holds a thousand at a time. It can be read again.
// It never yields a letter that was written after it was made, so it may leave out one that has changed.
// After an error it yields no more.
type Listing iter.Seq2[Letter, error]

// ListingOf makes a listing of letters that another has yielded.
func ListingOf(letters ...Letter) Listing {
	return func(yield func(Letter, error) bool) {
		for _, letter := range letters {
			if !yield(letter, nil) {
				return
			}
		}
	}
}

// Where narrows a listing. keep may change the letter.
func (l Listing) Where(keep func(*Letter) bool) Listing {
	return func(yield func(Letter, error) bool) {
		for letter, err := range l {
			if (err != nil || keep(&letter)) && !yield(letter, err) {
				return
			}
		}
	}
}

// Each calls use with every letter.
func (l Listing) Each(use func(*Letter)) error {
	for letter, err := range l {
		if err != nil {
			return err
		}
		use(&letter)
	}
	return nil
}

// Count counts the letters.
func (l Listing) Count() (n int, err error) {
	err = l.Each(func(*Letter) { n++ })
	return n, err
}

// Collect is for a listing that is known to be short.
func (l Listing) Collect() ([]Letter, error) {
	letters := []Letter{}
	err := l.Each(func(letter *Letter) { letters = append(letters, *letter) })
	return letters, err
}

// List lists the dead letters that match. An ID or processor that names nothing at all is [operations.ErrNotFound].
func (q *Queue) List(ctx context.Context, filter Filter) (Listing, error) {
	filter.Source = q.inst.Sources.Current(filter.Source)
	match, err := filter.letterMatcher()
	if err != nil {
		return nil, err
	}
	x, ids, unmatched := &q.index, setOf(filter.IDs), setOf(filter.IDs)
	var first []Letter
	var ends []int64
	var group string
	var groupErr error
	known, more := false, false
	// A choice by ID is no longer than its list of IDs, so it is not read in batches.
	named := len(ids) > 0 || len(filter.EventIDs) == 1
	take := func(letters iter.Seq[Letter]) (taken []Letter, more bool) {
		for l := range letters {
			wanted := len(ids) == 0 || l.named(ids, unmatched)
			existedAtStart := l.partition < len(ends) && l.offset < ends[l.partition]
			inGroup := group == "" || group == l.group
			if wanted && existedAtStart && inGroup && match(&l) {
				taken = append(taken, l)
				if len(taken) == operations.BatchRecords && !named {
					return taken, true
				}
			}
		}
		return taken, false
	}
	err = x.read(ctx, q.inst.Cluster, func() {
		known, ends = filter.Processor == "" || x.all[filter.Processor] > 0, slices.Clone(x.next)
		group, groupErr = x.hashOfGroup(filter.Group)
		switch {
		case groupErr != nil:
		case len(ids) > 0:
			first, more = take(x.from([]byte{keyOrder}))
		case named:
			first, more = take(x.ofEvent(filter.EventIDs[0]))
		default:
			first, more = take(x.from(scratch.AppendTime([]byte{keyOrder}, filter.Since)))
		}
	})
	err = cmp.Or(err, groupErr)
	if err == nil && !known {
		_, err = q.inst.Processor(filter.Processor)
	}
	if err == nil && len(unmatched) > 0 {
		err = fmt.Errorf("dead letter %q %w: see `hookline dlq list --status any`", slices.Sorted(maps.Keys(unmatched))[0], operations.ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	return func(yield func(Letter, error) bool) {
		for letters, more := first, more; ; {
			for _, l := range letters {
				if !yield(l, nil) {
					return
				}
			}
			if !more {
				return
			}
			after := append(orderKey(&letters[len(letters)-1]), 0)
			if err := x.view(func() { letters, more = take(x.from(after)) }); err != nil {
				yield(Letter{}, err)
				return
			}
		}
	}, nil
}

func setOf(words []string) map[string]bool {
	set := make(map[string]bool, len(words))
	for _, word := range words {
		set[word] = true
	}
	return set
}
