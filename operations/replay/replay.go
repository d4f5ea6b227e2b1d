// Package replay sends events that are still in Kafka to a processor again.
//
// This package is hookline's own: its API can change in any release.
package replay

import (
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
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/schemas"
)

// Plan is a request to send events that are still in Kafka to one processor again.
type Plan struct {
	// ID names the request: however often it is sent under one ID, each event runs once.
	// [Prepare] makes one up, which a caller that may repeat itself can replace.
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
	// Missing is the part of the time asked for whose events Kafka has deleted, if there is one.
	Missing *schemas.Shortfall `json:"missing,omitempty"`
	// Sample holds the first few of Events.
	Sample []Sampled `json:"sample"`

	match    func(*schemas.Event, time.Time) bool
	selector *spec.Selector
	from, to []int64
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

// Prepare counts the events that match and that the processor selects. It sends nothing.
func Prepare(ctx context.Context, inst *operations.Installation, processor string, filter operations.EventFilter) (*Plan, error) {
	cfg, err := inst.Processor(processor)
	if err != nil {
		return nil, err
	}
	r := &Plan{ID: rand.Text(), Processor: processor, Sample: []Sampled{}}
	filter.Source = inst.Sources.Current(filter.Source)
	r.match, err = filter.Matcher()
	if err != nil {
		return nil, err
	}
	r.selector, err = spec.NewSelector(cfg)
	if err != nil {
		return nil, err
	}
	topic := inst.Cluster.Topics.Events()
	// A record is stamped after its event is received, but perhaps by another machine's clock.
	r.from, err = inst.Cluster.OffsetsAt(ctx, topic, filter.Since.Add(-5*time.Minute))
	if err != nil {
		return nil, operations.ExplainMissingTopic(err)
	}
	r.to, err = inst.Cluster.Ends(ctx, topic)
	if err != nil {
		return nil, err
	}
	if !filter.Since.IsZero() {
		r.Missing, err = inst.Cluster.Shortfall(ctx, filter.Since, filter.Until)
		if err != nil {
			return nil, err
		}
	}
	if at := filter.At; at != nil {
		ends := r.to
		r.from, r.to = make([]int64, len(ends)), make([]int64, len(ends))
		if p := at.Partition; int(p) < len(ends) {
			r.from[p], r.to[p] = at.Offset, min(at.Offset+1, ends[p])
		}
	}
	for event, err := range matching(ctx, inst, r) {
		if err != nil {
			return nil, err
		}
		switch selected, err := r.selector.Match(event); {
		case err != nil:
			r.Undecided++
			if r.Undecided == 1 {
				r.FilterError = fmt.Sprintf("event %s: %v", event.ID, err)
			}
			continue
		case !selected:
			r.Unselected++
			continue
		case r.Events < sampleSize:
			r.Sample = append(r.Sample, Sampled{event.ReceivedAt, event.Source, event.Tenant, event.ID, event.Type, event.ObjectID})
		}
		r.Events++
	}
	slices.SortStableFunc(r.Sample, func(a, b Sampled) int { return a.ReceivedAt.Compare(b.ReceivedAt) })
	return r, nil
}

// matching yields the first copy of each event that matches, each object's in log order.
func matching(ctx context.Context, inst *operations.Installation, r *Plan) iter.Seq2[*schemas.Event, error] {
	return func(yield func(*schemas.Event, error) bool) {
		firstSeen := scratch.New()
		defer firstSeen.Close()
		r.Erased = 0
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
			if err := firstSeen.Err(); err != nil {
				yield(nil, err)
				return
			}
			erased, err := inst.Erased(ctx)
			if err != nil {
				yield(nil, err)
				return
			}
			if erased.Has(&event) {
				r.Erased++
				continue
			}
			if !yield(&event, nil) {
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
	defer func() {
		if sent > 0 {
			inst.Note(ctx, schemas.ChangeReplay, r.Processor, action.By, action.Detail(sent, "events"))
		}
	}()
	flush := func() error {
		if err := inst.Cluster.Write(ctx, batch...); err != nil {
			return fmt.Errorf("write the replays: %w", err)
		}
		sent, batch, bytes = sent+len(batch), nil, 0
		action.Report(sent)
		return nil
	}
	for event, err := range matching(ctx, inst, r) {
		if err != nil {
			return sent, err
		}
		if selected, err := r.selector.Match(event); !selected || err != nil {
			continue
		}
		id := r.ID
		if event.Window > 0 {
			id += "/" + event.DeliveryID
		}
		event.Payload = slices.Clone(event.Payload) // to let go of the fetched batch
		batch = append(batch, inst.ReplayRecord(event, schemas.Replay{ID: id, Processor: r.Processor, Force: action.Force}, time.Now()))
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
