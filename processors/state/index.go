package state

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/scratch"
	"github.com/hookline/hookline/schemas"
)

// Index follows the state topics of the processors that were asked about. A state topic is
// mostly IDs, and too long to read again for each refresh of a page. The zero value is ready to use, and must be closed.
type Index struct {
	mu     sync.Mutex
	states map[string]*Events
	closed bool
}

// Events has one processor's unfinished events, less their payloads and earlier failures.
type Events struct {
	// records has the event and the progress of each under [stateKey], and so side by side.
	records *scratch.Map
	topicID string
	next    []int64
	readAt  time.Time
}

// Ref names an unfinished event within its processor's state.
type Ref struct {
	Partition int32
	Serial    int64
}

// Read catches up with a processor's state, and then lets use read it. A processor that has no state
// topic yet has no events, and use is not called. ctx must end when the index is closed.
func (x *Index) Read(ctx context.Context, cluster *kafka.Cluster, processor string, use func(*Events) error) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.closed {
		return context.Canceled
	}
	topic, err := cluster.Describe(ctx, cluster.Topics.State(processor))
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil
	} else if err != nil {
		return err
	}
	ends, err := cluster.Ends(ctx, topic.Name)
	if err != nil {
		return err
	}
	state := x.states[processor]
	if state == nil || !state.canFollow(topic.ID, ends) {
		if state != nil {
			state.records.Close()
		}
		state = &Events{records: scratch.New(), topicID: topic.ID, next: make([]int64, len(ends)), readAt: time.Now()}
		if x.states == nil {
			x.states = map[string]*Events{}
		}
		x.states[processor] = state
	}
	if err := state.catchUp(ctx, cluster, topic.Name, ends); err != nil {
		return err
	}
	if err := use(state); err != nil {
		return err
	}
	return state.records.Err()
}

// Close frees the index.
func (x *Index) Close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, state := range x.states {
		state.records.Close()
	}
	x.states, x.closed = nil, true
}

// canFollow reports whether reading on from where the index is gives the topic's state.
func (s *Events) canFollow(topicID string, ends []int64) bool {
	sameTopic := s.topicID == topicID && slices.EqualFunc(s.next, ends, func(next, end int64) bool { return next <= end })
	return sameTopic && time.Since(s.readAt) < MaxIndexAge && s.records.Err() == nil
}

func (s *Events) catchUp(ctx context.Context, cluster *kafka.Cluster, topic string, ends []int64) error {
	for record, err := range cluster.ScanRange(ctx, topic, slices.Clone(s.next), ends) {
		if err != nil {
			return err
		}
		if err := s.apply(record); err != nil {
			return fmt.Errorf("topic %s, partition %d, offset %d: %w", topic, record.Partition, record.Offset, err)
		}
		s.next[record.Partition] = record.Offset + 1 // after a timeout, the next call goes on from here
	}
	s.next, s.readAt = ends, time.Now()
	return s.records.Err()
}

func (s *Events) apply(record *kgo.Record) error {
	if len(record.Key) == 0 || record.Key[0] != schemas.StateEvent && record.Key[0] != schemas.StateProgress {
		return nil
	}
	key := stateKey(Ref{record.Partition, schemas.KeyNumber(record.Key)}, record.Key[0])
	switch {
	case record.Value == nil:
		s.records.Delete(key)
	case record.Key[0] == schemas.StateEvent:
		event, err := schemas.DecodeEvent(record.Value)
		if err != nil {
			return err
		}
		event.Payload, event.Headers = nil, nil
		s.records.Set(key, event.Encode())
	default:
		progress, err := schemas.ParseProgress(record.Value)
		if err != nil {
			return err
		}
		if n := len(progress.Failures); n > 0 {
			last := progress.Failures[n-1]
			last.Response = ResponseExcerpt(last.Response)
			progress.Failures = []schemas.Failure{last}
		}
		s.records.Set(key, progress.Encode())
	}
	return nil
}

// Unfinished is an event's two records in the index.
type Unfinished struct {
	Ref
	Event, Progress []byte
}

// All yields every unfinished event, and lends its records for one turn of the loop.
func (s *Events) All() iter.Seq[Unfinished] {
	return func(yield func(Unfinished) bool) {
		var u Unfinished
		for key, value := range s.records.Range(nil, nil) {
			ref := ParseRef(key)
			if key[len(key)-1] == schemas.StateEvent {
				u.Ref, u.Event = ref, append(u.Event[:0], value...)
				continue
			}
			// Compaction can take one record of an event that finished after the reading began.
			u.Progress = value
			if u.Ref == ref && !yield(u) {
				return
			}
		}
	}
}

// Progress returns an event's progress. It reports false for an event that has finished.
func (s *Events) Progress(ref Ref) (schemas.Progress, bool) {
	encoded := s.records.Get(stateKey(ref, schemas.StateProgress))
	if encoded == nil {
		return schemas.Progress{}, false
	}
	progress, _ := schemas.ParseProgress(encoded) // apply encoded it
	return progress, true
}

// Partitions is how many partitions the state topic has.
func (s *Events) Partitions() int32 { return int32(len(s.next)) }

// MaxIndexAge is how long an index of a compacted topic may go without reading it. After that it may
// have missed a tombstone, which Kafka keeps for a day by default.
const MaxIndexAge = 2 * time.Hour

// RefBytes is the length of an encoded [Ref].
const RefBytes = 4 + 8

// AppendTo encodes r so that references sort by partition and then by serial.
func (r Ref) AppendTo(b []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(b, uint32(r.Partition)), uint64(r.Serial))
}

// ParseRef reads what [Ref.AppendTo] wrote at the start of b.
func ParseRef(b []byte) Ref {
	return Ref{int32(binary.BigEndian.Uint32(b)), int64(binary.BigEndian.Uint64(b[4:]))}
}

func stateKey(ref Ref, kind byte) []byte {
	return append(ref.AppendTo(make([]byte, 0, RefBytes+1)), kind)
}

// ResponseExcerpt is the part of a handler's answer that listings keep, which is enough to tell one fault from another.
func ResponseExcerpt(response string) string {
	const start, end = 512, 256
	return schemas.Shorten(response, start, end)
}
