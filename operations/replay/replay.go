// Package replay sends events that are still in Kafka to a processor again.
//
// This package is hookline's own: its API can change in any release.
package replay

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/scratch"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/processors/state"
	"github.com/hookline/hookline/schemas"
)

// Request asks for events that are still in Kafka to be sent to one processor again.
type Request struct {
	// ID names the request: however often it is sent under one ID, each event runs once. If it is empty, [Prepare] makes one up.
	ID        string
	Processor string
	Filter    operations.EventFilter
	// Force has an event handed over even if it is stale.
	Force bool
}

// Plan is what a request would send, and what it leaves out. It must be closed.
type Plan struct {
	ID        string `json:"id"`
	Processor string `json:"processor"`
	// Events counts those that will be sent.
	Events int `json:"events"`
	// Unselected counts those that match but that the processor's sources, types or filter leave out.
	Unselected int `json:"unselected"`
	// Erased counts those that match but that are erased.
	Erased int `json:"erased"`
	// Undecided counts those for which the filter fails, and FilterError is the first one's error. They
	// are not sent: nothing says that they are meant for the handler.
	Undecided   int    `json:"undecided"`
	FilterError string `json:"filter_error,omitempty"`
	// Unfinished counts those that the processor has yet to read or still retries, and Dead those that are its open
	// dead letters. They are not sent: each would take effect twice, under two idempotency keys.
	Unfinished int `json:"unfinished"`
	Dead       int `json:"dead"`
	// Stale counts those that are not sent because the processor would skip them.
	Stale int `json:"stale"`
	// Missing is the part of the time asked for whose events Kafka has deleted, if there is one.
	Missing *schemas.Shortfall `json:"missing,omitempty"`
	// Sample holds the first few of Events.
	Sample []Sampled `json:"sample"`

	match    func(*schemas.Event, time.Time) bool
	judge    *judge
	from, to []int64
}

// Close frees what was read of the processor's state.
func (r *Plan) Close() { r.judge.snapshot.Close() }

// Matched counts the events that the filter chose, whether or not they will be sent.
func (r *Plan) Matched() int {
	return r.Events + r.Erased + r.Unselected + r.Undecided + r.Unfinished + r.Dead + r.Stale
}

// Sampled names an event of a [Plan].
type Sampled struct {
	ReceivedAt time.Time `json:"received_at"`
	Source     string    `json:"source"`
	Tenant     string    `json:"tenant,omitempty"`
	EventID    string    `json:"event_id"`
	EventType  string    `json:"event_type"`
	ObjectID   string    `json:"object_id"`
}

const sampleSize = 10

// Prepare counts the events that match, by what would become of them. It sends nothing.
func Prepare(ctx context.Context, inst *operations.Installation, letters *deadletters.Queue, request Request) (*Plan, error) {
	cfg, err := inst.Processor(request.Processor)
	if err != nil {
		return nil, err
	}
	request.ID = cmp.Or(request.ID, rand.Text())
	request.Filter.Source = inst.Sources.Current(request.Filter.Source)
	r := &Plan{ID: request.ID, Processor: request.Processor, Sample: []Sampled{}, judge: &judge{Request: request, inst: inst, cfg: cfg, letters: letters}}
	r.match, err = request.Filter.Matcher()
	if err != nil {
		return nil, err
	}
	r.judge.selector, err = spec.NewSelector(cfg)
	if err != nil {
		return nil, err
	}
	if err := r.findRange(ctx, inst, &request.Filter); err != nil {
		return nil, err
	}
	if err := r.judge.locateStart(ctx); err != nil {
		return nil, err
	}
	r.judge.snapshot, err = state.OpenSnapshot(ctx, inst.Cluster, request.Processor)
	if err != nil {
		return nil, err
	}
	if err := r.count(ctx, inst); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// findRange finds the offsets between which the events are.
func (r *Plan) findRange(ctx context.Context, inst *operations.Installation, filter *operations.EventFilter) (err error) {
	topic := inst.Cluster.Topics.Events()
	// A record is stamped after its event is received, but perhaps by another machine's clock.
	r.from, err = inst.Cluster.OffsetsAt(ctx, topic, filter.Since.Add(-5*time.Minute))
	if err != nil {
		return operations.ExplainMissingTopic(err)
	}
	r.to, err = inst.Cluster.Ends(ctx, topic)
	if err != nil {
		return err
	}
	if !filter.Since.IsZero() {
		r.Missing, err = inst.Cluster.Shortfall(ctx, filter.Since, filter.Until)
		if err != nil {
			return err
		}
	}
	if at := filter.At; at != nil {
		ends := r.to
		r.from, r.to = make([]int64, len(ends)), make([]int64, len(ends))
		if p := at.Partition; int(p) < len(ends) {
			r.from[p], r.to[p] = at.Offset, min(at.Offset+1, ends[p])
		}
	}
	return nil
}

func (r *Plan) count(ctx context.Context, inst *operations.Installation) error {
	for event, err := range matching(ctx, inst, r) {
		if err != nil {
			return err
		}
		switch event.verdict {
		case send:
			r.Events++
			if r.Events <= sampleSize {
				r.Sample = append(r.Sample, Sampled{event.ReceivedAt, event.Source, event.Tenant, event.ID, event.Type, event.ObjectID})
			}
		case erased:
			r.Erased++
		case unselected:
			r.Unselected++
		case undecided:
			r.Undecided++
			if r.Undecided == 1 {
				r.FilterError = fmt.Sprintf("event %s: %v", event.ID, r.judge.filterError)
			}
		case unfinished:
			r.Unfinished++
		case dead:
			r.Dead++
		case stale:
			r.Stale++
		}
	}
	slices.SortStableFunc(r.Sample, func(a, b Sampled) int { return a.ReceivedAt.Compare(b.ReceivedAt) })
	return nil
}

type judgedEvent struct {
	schemas.Event
	verdict verdict
}

// matching yields the first copy of each event that matches, each object's in log order.
func matching(ctx context.Context, inst *operations.Installation, r *Plan) iter.Seq2[*judgedEvent, error] {
	return func(yield func(*judgedEvent, error) bool) {
		firstSeen := scratch.New()
		defer firstSeen.Close()
		for record, err := range inst.Cluster.ScanEvents(ctx, r.from, r.to) {
			if err != nil {
				yield(nil, err)
				return
			}
			event, err := schemas.ParseEvent(record)
			if errors.Is(err, schemas.ErrNewerFormat) {
				yield(nil, err)
				return
			}
			inst.Sources.Rename(&event)
			if err != nil || event.Replay != nil || !r.match(&event, event.ReceivedAt) {
				continue
			}
			// Past its window, an ID that is a hash of the body names another event.
			identity := event.Identity()
			first, size := binary.Varint(firstSeen.Get(identity[:]))
			if size > 0 && (event.Window == 0 || event.ReceivedAt.Sub(time.UnixMicro(first)) <= event.Window) {
				continue
			}
			firstSeen.Set(identity[:], binary.AppendVarint(nil, event.ReceivedAt.UnixMicro()))
			judged := &judgedEvent{Event: event}
			judged.verdict, err = r.judge.decide(ctx, &judged.Event, record)
			if err := cmp.Or(err, firstSeen.Err()); err != nil {
				yield(nil, err)
				return
			}
			if !yield(judged, nil) {
				return
			}
		}
	}
}

// Send writes the events that were planned, and returns how many. Each gets a new
// idempotency key, since it may have succeeded under the old one.
func Send(ctx context.Context, inst *operations.Installation, r *Plan, action operations.Action) (sent int, err error) {
	var batch []*kgo.Record
	bytes := 0
	// pending has the events of the batch too, and affected only those that are written.
	var pending, affected operations.Affected
	action.Force = r.judge.Force
	defer inst.NoteAffected(ctx, schemas.ChangeReplay, r.Processor, action, &affected, "event")
	flush := func() error {
		if err := inst.Cluster.Write(ctx, batch...); err != nil {
			return fmt.Errorf("write the replays: %w", err)
		}
		sent, affected, batch, bytes = sent+len(batch), pending, nil, 0
		action.Report(sent)
		return nil
	}
	for event, err := range matching(ctx, inst, r) {
		if err != nil {
			return sent, err
		}
		if event.verdict != send {
			continue
		}
		pending.Add(event.Source, event.Tenant, event.ID)
		event.Payload = slices.Clone(event.Payload) // to let go of the fetched batch
		again := schemas.Replay{ID: r.judge.replayID(&event.Event), Processor: r.Processor, By: action.By, Force: action.Force}
		batch = append(batch, inst.ReplayRecord(&event.Event, again, time.Now()))
		bytes += len(event.Payload)
		if bytes >= operations.BatchBytes || len(batch) == operations.BatchRecords {
			if err := flush(); err != nil {
				return sent, err
			}
		}
	}
	err = flush()
	return sent, err
}
