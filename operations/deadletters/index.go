package deadletters

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/internal/scratch"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/processors/state"
	"github.com/hookline/hookline/schemas"
)

// letterIndex follows the DLQ topic. Only its counts take memory.
type letterIndex struct {
	// closed ends when the index is closed, and a reading with it.
	closed     context.Context
	markClosed context.CancelFunc
	// sources gives each letter the current name of its source.
	sources schemas.SourceNames
	privacy redact.Rules
	// erasures gives what is erased now.
	erasures func(context.Context) (*erasure.Set, error)

	mu sync.Mutex
	// The keys of letters arrive nearly in order, and those of names are random. In one map, every
	// compaction would rewrite the letters too.
	letters *scratch.Table[indexedLetter]
	names   *scratch.Map
	// groupRows has each letter's [groupRow] under its [orderKey].
	groupRows *scratch.Map
	// open counts each processor's open letters in each partition, and all counts its letters of any status.
	open   []map[string]int
	all    map[string]int
	next   []int64
	readAt time.Time
	// built is set once a first reading has come to the end. It can be asked while a reading holds the lock.
	built atomic.Bool
	// erased has the erasures that the letters were read with.
	erased *erasure.Set
}

// The first byte of a key says what it is for.
const (
	keyOrder = 'd' // in letters: the letter, under its [orderKey]
	keyID    = 'i' // in names: that key, under the letter's ID
	keyEvent = 'e' // in names: nothing, under a hash of the event's ID and that key
)

// orderKey puts an object's letters in the order in which they were handed over.
func orderKey(l *Letter) []byte {
	return append(scratch.AppendTime(scratch.AppendTime(append(make([]byte, 0, 64), keyOrder), l.At), l.ReceivedAt), l.ID...)
}

func idKey(id string) []byte { return append([]byte{keyID}, id...) }

func eventKey(eventID string, order ...byte) []byte {
	hash := schemas.HashOf(eventID)
	return slices.Concat([]byte{keyEvent}, hash[:8], order)
}

// view lets use read the index without catching up.
func (x *letterIndex) view(use func()) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.closed.Err(); err != nil {
		return err
	}
	if !x.built.Load() {
		return errors.New("the dead letters are being read afresh: try again")
	}
	use()
	return x.err()
}

// read catches up with the topic, and then lets use read the index.
func (x *letterIndex) read(ctx context.Context, cluster *kafka.Cluster, use func()) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.closed.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(x.closed, cancel)()
	topic := cluster.Topics.DLQ()
	ends, err := cluster.Ends(ctx, topic)
	if err != nil {
		return operations.ExplainMissingTopic(err)
	}
	erased, err := x.erasures(ctx)
	if err != nil {
		return err
	}
	sameTopic := slices.EqualFunc(x.next, ends, func(next, end int64) bool { return next <= end })
	if !sameTopic || erased != x.erased || time.Since(x.readAt) > state.MaxIndexAge || x.err() != nil {
		x.reset(len(ends))
		x.erased = erased
	}
	if !slices.Equal(x.next, ends) {
		for record, err := range cluster.ScanRange(ctx, topic, slices.Clone(x.next), ends) {
			if err != nil {
				return err
			}
			// Neither a tombstone nor another program's record is a letter.
			letter, err := schemas.ParseDeadLetter(record)
			switch {
			case errors.Is(err, schemas.ErrNewerFormat):
				return err
			case err != nil:
				x.remove(string(record.Key))
			default:
				erased.EraseLetter(&letter)
				x.add(&letter, record)
			}
			if err := x.err(); err != nil {
				return err
			}
			x.next[record.Partition] = record.Offset + 1 // after a timeout, the next call goes on from here
		}
	}
	x.next, x.readAt = ends, time.Now()
	x.built.Store(true)
	use()
	return x.err()
}

func (x *letterIndex) reset(partitions int) {
	x.drop()
	x.built.Store(false)
	x.letters, x.names, x.groupRows = scratch.NewTable[indexedLetter](), scratch.New(), scratch.New()
	x.open, x.all = make([]map[string]int, partitions), map[string]int{}
	for partition := range x.open {
		x.open[partition] = map[string]int{}
	}
	x.next, x.readAt = make([]int64, partitions), time.Now()
}

func (x *letterIndex) add(d *schemas.DeadLetter, record *kgo.Record) {
	x.sources.Rename(&d.Event)
	d.Failures = d.Failures[max(len(d.Failures)-1, 0):] // a summary shows only the last
	redactFailures(d, x.privacy[d.Event.Source])
	letter := summarize(d, record)
	// An answer that the console withholds must not show through a group or a search either.
	answer := ""
	if rule, known := x.privacy[letter.Source]; known && !rule.Withhold && len(d.Failures) > 0 {
		answer = d.Failures[0].Response
	}
	letter.group = failureHash(d.Processor, d.ErrorClass, d.Error, answer)
	x.put(letter)
	x.groupRows.Set(orderKey(letter), encodeGroupRow(letter, state.ResponseExcerpt(answer)))
}

func (x *letterIndex) err() error { return cmp.Or(x.letters.Err(), x.names.Err(), x.groupRows.Err()) }

func (x *letterIndex) at(order []byte) (Letter, bool) {
	if order == nil {
		return Letter{}, false
	}
	stored, found := x.letters.Get(order)
	return stored.letter(), found
}

func (x *letterIndex) get(id string) (Letter, bool) { return x.at(x.names.Get(idKey(id))) }

func (x *letterIndex) put(l *Letter) {
	order := orderKey(l)
	old, known := x.get(l.ID)
	if known && old.EventID == l.EventID && slices.Equal(orderKey(&old), order) {
		x.count(&old, -1)
	} else {
		if known {
			x.remove(l.ID)
		}
		x.names.Set(idKey(l.ID), order)
		x.names.Set(eventKey(l.EventID, order...), nil)
	}
	x.letters.Set(order, l.indexed())
	x.count(l, 1)
}

func (x *letterIndex) remove(id string) {
	if l, known := x.get(id); known {
		order := orderKey(&l)
		x.letters.Delete(order)
		x.groupRows.Delete(order)
		x.names.Delete(idKey(id))
		x.names.Delete(eventKey(l.EventID, order...))
		x.count(&l, -1)
	}
}

func (x *letterIndex) count(l *Letter, change int) {
	x.all[l.Processor] += change
	if l.Status != schemas.DeadLetterOpen {
		return
	}
	open := x.open[l.partition]
	open[l.Processor] += change
	if open[l.Processor] == 0 {
		delete(open, l.Processor)
	}
}

// from yields the letters oldest first, from a key on.
func (x *letterIndex) from(key []byte) iter.Seq[Letter] {
	return func(yield func(Letter) bool) {
		for stored := range x.letters.Values(key, []byte{keyOrder + 1}) {
			if !yield(stored.letter()) {
				return
			}
		}
	}
}

// ofEvent yields, oldest first, the letters whose event's ID has the hash of this one.
func (x *letterIndex) ofEvent(id string) iter.Seq[Letter] {
	return func(yield func(Letter) bool) {
		prefix := eventKey(id)
		for key := range x.names.Range(prefix, eventKey(id, keyOrder+1)) {
			if l, found := x.at(key[len(prefix):]); found && !yield(l) {
				return
			}
		}
	}
}

func (x *letterIndex) drop() {
	if x.letters != nil {
		x.letters.Close()
		x.names.Close()
		x.groupRows.Close()
		x.letters, x.names, x.groupRows = nil, nil, nil
	}
}

func (x *letterIndex) close() {
	x.markClosed()
	x.mu.Lock()
	defer x.mu.Unlock()
	x.drop()
}
