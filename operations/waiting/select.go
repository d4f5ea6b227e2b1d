package waiting

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/scratch"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/processors/state"
	"github.com/hookline/hookline/schemas"
)

// Status says what an event waits for.
type Status string

// The statuses of a waiting event.
const (
	Retrying Status = "retrying" // a call has failed, and another will follow
	Queued   Status = "queued"   // its first call is running, or has yet to start
	Behind   Status = "behind"   // an earlier event of its object has not finished
	Settling Status = "settling" // earlier versions of its object may still arrive
	Held     Status = "held"     // the processor's config lacks its source
)

var waitingStatuses = []Status{Retrying, Queued, Behind, Settling, Held}

// Allows reports whether an action has an effect on an event with this status.
func (s Status) Allows(action schemas.WaitingAction) bool {
	return s == Retrying || s == Queued || s == Behind && action == schemas.WaitingGiveUp
}

// WaitingEvent is an event that a processor has read and not finished.
type WaitingEvent struct { //nolint:revive // the name is that of its OpenAPI schema
	Processor  string    `json:"processor"`
	Status     Status    `json:"status"`
	Source     string    `json:"source"`
	Tenant     string    `json:"tenant,omitempty"`
	EventID    string    `json:"event_id"`
	EventType  string    `json:"event_type"`
	ObjectID   string    `json:"object_id"`
	ReceivedAt time.Time `json:"received_at"`
	// Attempts counts the failed calls that spent one, and Deferrals those since then that did not.
	Attempts  int `json:"attempts"`
	Deferrals int `json:"deferrals"`
	// FailedAt and the next three are of the last failed call. Response is the start and the end of its answer.
	FailedAt   time.Time          `json:"failed_at,omitzero"`
	ErrorClass schemas.ErrorClass `json:"error_class,omitempty"`
	Error      string             `json:"error,omitempty"`
	Response   string             `json:"response,omitempty"`
	// NextTry is the earliest time of its next call. On a failing route, it may wait longer for its turn.
	NextTry time.Time `json:"next_try,omitzero"`

	ref  state.Ref
	turn int64
}

// Route gives the event's route.
func (w *WaitingEvent) Route() schemas.Route {
	return schemas.Route{Source: w.Source, Tenant: w.Tenant, Type: w.EventType}
}

// newWaitingEvent takes the route from the event, since a progress record of format 1 has none.
func newWaitingEvent(processor string, ref state.Ref, event *schemas.Event, progress *schemas.Progress, status Status) WaitingEvent {
	w := WaitingEvent{
		Processor: processor, Status: status, Source: event.Source, Tenant: event.Tenant, EventID: event.ID, EventType: event.Type,
		ObjectID: event.ObjectID, ReceivedAt: event.ReceivedAt, Attempts: progress.Attempts, Deferrals: progress.Deferrals,
		ref: ref, turn: progress.Turn,
	}
	if status == Retrying || status == Settling {
		w.NextTry = progress.Due
	}
	for _, last := range progress.Failures {
		w.FailedAt, w.ErrorClass, w.Error, w.Response = last.At, last.Class, last.Error, last.Response
	}
	return w
}

// erase takes from the event what its last attempt would lose to the erasures.
func (w *WaitingEvent) erase(erased *erasure.Set) {
	last := schemas.Attempt{Source: w.Source, Tenant: w.Tenant, EventID: w.EventID, ObjectID: w.ObjectID, ReceivedAt: w.ReceivedAt, Error: w.Error, Response: w.Response}
	erased.EraseAttempt(&last)
	w.EventID, w.ObjectID, w.Error, w.Response = last.EventID, last.ObjectID, last.Error, last.Response
}

// Filter chooses waiting events. The zero value chooses all.
type Filter struct {
	operations.EventFilter
	Processor string
	Status    Status
	// Error is text to find, in any case, in the last error or the excerpt of the last answer.
	Error string
	// Keep, if set, narrows the choice further.
	Keep func(*WaitingEvent) bool
	// Redact, if set, is applied to each answer. Error is looked for afterwards, or a search could spell out what was hidden.
	Redact func(source, response string) string
}

// Validate refuses a filter that could match nothing because of a typing mistake.
func (f *Filter) Validate() error {
	if f.Status != "" && !slices.Contains(waitingStatuses, f.Status) {
		return fmt.Errorf("%q is not a status: choose retrying, queued, behind, settling or held", f.Status)
	}
	_, err := f.Matcher()
	return err
}

// matches checks the fields that [operations.EventFilter] lacks.
func (f *Filter) matches(w *WaitingEvent) bool {
	return (f.Status == "" || f.Status == w.Status) &&
		(f.Error == "" || strings.Contains(strings.ToLower(w.Error+"\n"+w.Response), strings.ToLower(f.Error))) &&
		(f.Keep == nil || f.Keep(w))
}

// Selection is the events that a filter chose at one moment. Its memory does not grow with them. It must be closed.
type Selection struct {
	// Counts has the number of events with each status.
	Counts map[Status]int

	events *scratch.Table[selectedEvent]
	// partitions is how many each processor's state had.
	partitions map[string]int32
	erased     *erasure.Set
}

// Close frees the events.
func (w *Selection) Close() { w.events.Close() }

// Len counts the events.
func (w *Selection) Len() (n int) {
	for _, count := range w.Counts {
		n += count
	}
	return n
}

// Actionable counts the events on which an action would have an effect.
func (w *Selection) Actionable(action schemas.WaitingAction) (n int) {
	for status, count := range w.Counts {
		if status.Allows(action) {
			n += count
		}
	}
	return n
}

// All yields the events, the first received first. After an error it yields no more.
func (w *Selection) All() iter.Seq2[WaitingEvent, error] {
	return func(yield func(WaitingEvent, error) bool) {
		for stored := range w.events.Values(nil, nil) {
			if !yield(stored.event(), nil) {
				return
			}
		}
		if err := w.events.Err(); err != nil {
			yield(WaitingEvent{}, err)
		}
	}
}

// Select reads the events that match from the processors' states, those of removed processors too.
// A processor that names nothing at all is [operations.ErrNotFound].
func (q *Queue) Select(ctx context.Context, filter Filter) (*Selection, error) {
	if err := filter.Validate(); err != nil {
		return nil, err
	}
	facts, err := q.inst.Facts(ctx)
	if err != nil {
		return nil, err
	}
	processors := append(slices.Sorted(maps.Keys(q.inst.Processors)), q.inst.RemovedProcessors(facts)...)
	if filter.Processor != "" {
		if !slices.Contains(processors, filter.Processor) {
			_, err := q.inst.Processor(filter.Processor)
			return nil, err
		}
		processors = []string{filter.Processor}
	}
	filter.Source = q.inst.Sources.Current(filter.Source)
	erased, err := q.inst.Erased(ctx)
	if err != nil {
		return nil, err
	}
	chosen := &Selection{erased: erased, Counts: map[Status]int{}, events: scratch.NewTable[selectedEvent](), partitions: map[string]int32{}}
	for _, processor := range processors {
		if err := q.readState(ctx, processor, func(stored *state.Events) error { return chosen.add(processor, stored, &filter, q.inst) }); err != nil {
			chosen.Close()
			return nil, err
		}
	}
	return chosen, nil
}

// add takes those of a processor's events that match.
func (w *Selection) add(processor string, stored *state.Events, filter *Filter, inst *operations.Installation) error {
	w.partitions[processor] = stored.Partitions()
	matchesEvent, err := filter.Matcher()
	if err != nil {
		return err
	}
	// Sorted by object and then by turn, each event that is not first follows one of its object.
	turns := scratch.New()
	defer turns.Close()
	for u := range stored.All() {
		progress, _ := schemas.ParseProgress(u.Progress) // the index encoded it
		turns.Set(turnKey(u.Ref, &progress), slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(u.Event))), u.Event, u.Progress))
	}
	var busyObject schemas.Hash
	for key, value := range turns.Range(nil, nil) {
		split := 4 + binary.BigEndian.Uint32(value)
		value = slices.Clone(value) // the filter may keep what it is shown
		event, err := schemas.DecodeEvent(value[4:split])
		if err != nil {
			return err
		}
		progress, _ := schemas.ParseProgress(value[split:])
		status := statusOf(&progress, progress.Object == busyObject)
		if progress.Turn > 0 {
			busyObject = progress.Object
		}
		inst.Sources.Rename(&event)
		if !matchesEvent(&event, event.ReceivedAt) {
			continue
		}
		waiting := newWaitingEvent(processor, state.ParseRef(key[len(key)-state.RefBytes:]), &event, &progress, status)
		waiting.erase(w.erased)
		rule := inst.Privacy[waiting.Source]
		waiting.Error, waiting.Response = rule.Error(waiting.Error), rule.Answer(waiting.Response)
		if filter.Redact != nil && waiting.Response != "" {
			waiting.Response = filter.Redact(waiting.Source, waiting.Response)
		}
		if filter.matches(&waiting) {
			w.events.Set(slices.Concat(scratch.AppendTime(nil, waiting.ReceivedAt), key, []byte(processor)), &selectedEvent{Event: waiting, Ref: waiting.ref, Turn: waiting.turn})
			w.Counts[status]++
		}
	}
	return cmp.Or(turns.Err(), w.events.Err())
}

func turnKey(ref state.Ref, progress *schemas.Progress) []byte {
	return slices.Concat(progress.Object[:], binary.BigEndian.AppendUint64(nil, uint64(progress.Turn)), ref.AppendTo(nil))
}

func statusOf(progress *schemas.Progress, behind bool) Status {
	switch {
	case progress.Held:
		return Held
	case progress.Turn == 0:
		return Settling
	case behind:
		return Behind
	case len(progress.Failures) == 0:
		return Queued
	}
	return Retrying
}

// selectedEvent is an event as a [Selection] stores it, with every field exported for the encoder.
type selectedEvent struct {
	Event WaitingEvent
	Ref   state.Ref
	Turn  int64
}

func (s *selectedEvent) event() WaitingEvent {
	e := s.Event
	e.ref, e.turn = s.Ref, s.Turn
	e.ReceivedAt, e.FailedAt, e.NextTry = e.ReceivedAt.UTC(), e.FailedAt.UTC(), e.NextTry.UTC()
	return e
}
