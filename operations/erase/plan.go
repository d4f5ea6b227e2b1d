// Package erase removes the events that mention some values from everywhere that hookline keeps them, and
// gives a receipt. Package erasure is what keeps them from coming back.
//
// This package is hookline's own: its API can change in any release.
package erase

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse"
)

// maxEvents bounds a run's memory to a few hundred megabytes, and stops a value that nearly every event mentions.
const maxEvents = 500_000

// Request says what to erase.
type Request struct {
	Values []string
	// Source and Tenant narrow the erasure, for an ID that means something else elsewhere.
	Source, Tenant string
}

// MatchedEvent is an event that an erasure has found. An ID that mentions a value is replaced.
type MatchedEvent struct {
	ReceivedAt time.Time `json:"received_at"`
	Source     string    `json:"source"`
	Tenant     string    `json:"tenant,omitempty"`
	EventID    string    `json:"event_id"`
	EventType  string    `json:"event_type"`
	ObjectID   string    `json:"object_id"`
}

// UnfinishedEvent is a matched event that a processor has yet to handle.
type UnfinishedEvent struct {
	MatchedEvent
	Processor string `json:"processor"`
	State     string `json:"state" enum:"unread,waiting,dead" doc:"dead is an open dead letter, which an erasure discards"`
}

// The states of an [UnfinishedEvent].
const (
	stateUnread  = "unread"
	stateWaiting = "waiting"
	stateDead    = "dead"
)

// Plan is what a search has found. Nothing is changed until [Plan.Run].
type Plan struct {
	inst *operations.Installation
	// db is nil if the installation has no ClickHouse.
	db *clickhouse.DB
	// record has what each record of this run shares, and all the values' hashes. values is 0 for a confirmation.
	record schemas.Erasure
	values int
	// earlier has the records of earlier runs, and set has record too.
	earlier, set *erasure.Set

	found       map[schemas.Hash]foundEvent
	unfinished  map[unfinishedKey]UnfinishedEvent
	quarantined int
	// readers are the processors, and eventsEnd is how far the events topic has been searched.
	readers   []reader
	eventsEnd []int64
	copies    map[string]*copies
}

type foundEvent struct {
	shown MatchedEvent
	// hashes has one for each name of the event's source. It is empty once they are recorded.
	hashes []byte
}

type unfinishedKey struct {
	event     schemas.Hash
	processor string
}

// Prepare finds the events that mention any of the values, in one pass. db is nil if there is no ClickHouse.
func Prepare(ctx context.Context, inst *operations.Installation, db *clickhouse.DB, request Request) (*Plan, error) {
	if request.Source != "" && !inst.Sources.Has(request.Source) {
		return nil, fmt.Errorf("%w from source %q: the config has no such source", erasure.ErrBadValues, request.Source)
	}
	known, err := new(erasure.Log).Read(ctx, inst.Cluster)
	if err != nil {
		return nil, err
	}
	record := schemas.Erasure{At: time.Now(), Tenant: request.Tenant, Salt: rand.Text()}
	if all := known.All(); len(all) > 0 {
		record.Salt = all[0].Salt // with one salt, a reader hashes a word once for all erasures
	}
	hashes, err := erasure.HashValues(record.Salt, request.Values)
	if err != nil {
		return nil, err
	}
	for _, hash := range hashes {
		record.Values = append(record.Values, hash[:]...)
	}
	if request.Source != "" {
		record.Sources = inst.Sources.All(request.Source)
	}
	// The same request has the same ID, so that a repeat continues the first run's receipt.
	record.ID = "er_" + schemas.HashOf(string(record.Values), inst.Sources.First(request.Source), request.Tenant).String()[:20]
	p := &Plan{inst: inst, db: db, record: record, values: len(request.Values), earlier: withID(known, record.ID)}
	// The erasure's time is set only when it runs. The search must take the events that arrive until then, since
	// it never reads them again.
	record.At = record.At.AddDate(1, 0, 0)
	p.set = erasure.NewSet(append(slices.Clone(p.earlier.All()), &record)...)
	return p, p.search(ctx)
}

// PrepareConfirmation is [Prepare] for an earlier erasure. It needs no value, and takes no event that happened since.
func PrepareConfirmation(ctx context.Context, inst *operations.Installation, db *clickhouse.DB, id string) (*Plan, error) {
	known, err := new(erasure.Log).Read(ctx, inst.Cluster)
	if err != nil {
		return nil, err
	}
	earlier := withID(known, id)
	records := earlier.All()
	if len(records) == 0 {
		// The ID is not quoted, since a value may have been given by mistake.
		return nil, fmt.Errorf("that erasure was %w: `hookline erase --list` has the IDs", operations.ErrNotFound)
	}
	p := &Plan{inst: inst, db: db, record: *records[len(records)-1], earlier: earlier, set: earlier}
	p.record.Values = nil
	return p, p.search(ctx)
}

func withID(set *erasure.Set, id string) *erasure.Set {
	return set.Only(func(e *schemas.Erasure) bool { return e.ID == id })
}

// Events lists the events that Kafka or ClickHouse still holds something of, oldest first.
func (p *Plan) Events() []MatchedEvent {
	events := make([]MatchedEvent, 0, len(p.found))
	for _, found := range p.found {
		events = append(events, found.shown)
	}
	slices.SortFunc(events, compareEvents)
	return events
}

// Unfinished lists what the processors have yet to handle, oldest first.
func (p *Plan) Unfinished() []UnfinishedEvent {
	events := slices.AppendSeq([]UnfinishedEvent{}, maps.Values(p.unfinished))
	slices.SortFunc(events, func(a, b UnfinishedEvent) int {
		return cmp.Or(compareEvents(a.MatchedEvent, b.MatchedEvent), cmp.Compare(a.Processor, b.Processor))
	})
	return events
}

// EarlierDrop counts the waiting and unread events that an earlier run has chosen to drop, which no run can undo.
// all is set if there was such a run, and it has left no event to finish.
func (p *Plan) EarlierDrop() (dropped int, all bool) {
	dropping := p.earlier.Only(func(e *schemas.Erasure) bool { return e.Drop })
	all = dropping != nil
	for key, event := range p.unfinished {
		switch {
		case event.State == stateDead:
		case dropping.ListsHash(key.event):
			dropped++
		default:
			all = false
		}
	}
	return dropped, all
}

// Quarantined counts the refused requests that mention a value.
func (p *Plan) Quarantined() int { return p.quarantined }

func compareEvents(a, b MatchedEvent) int {
	return cmp.Or(a.ReceivedAt.Compare(b.ReceivedAt), cmp.Compare(a.EventID, b.EventID))
}

// add notes an event that matches, and returns its key in found.
func (p *Plan) add(event *schemas.Event) (schemas.Hash, error) {
	names := p.inst.Sources.All(event.StableSource())
	key := erasure.EventHash(names[0], event.Tenant, event.ID)
	if _, known := p.found[key]; known {
		return key, nil
	}
	if len(p.found) == maxEvents {
		return key, fmt.Errorf("%w over %d events at once: leave out a value that is not one customer's, or give fewer values", erasure.ErrBadValues, maxEvents)
	}
	shown := p.set.WithPseudonyms(*event)
	found := foundEvent{shown: MatchedEvent{
		ReceivedAt: event.ReceivedAt.UTC(), Source: strings.Clone(p.inst.Sources.Current(event.Source)),
		Tenant:  strings.Clone(p.set.EraseText(event.Tenant, event.Source, event.Tenant, time.Time{})),
		EventID: strings.Clone(shown.ID), EventType: strings.Clone(event.Type), ObjectID: strings.Clone(shown.ObjectID),
	}}
	// An attempt's row has only the name that the source had at that time.
	if !slices.Contains(names, event.Source) {
		names = append(slices.Clone(names), event.Source)
	}
	for _, name := range names {
		hash := erasure.EventHash(name, event.Tenant, event.ID)
		found.hashes = append(found.hashes, hash[:]...)
	}
	p.found[key] = found
	return key, nil
}

func (p *Plan) addUnfinished(event schemas.Hash, processor, state string) {
	key := unfinishedKey{event, processor}
	if _, named := p.unfinished[key]; !named {
		p.unfinished[key] = UnfinishedEvent{MatchedEvent: p.found[event].shown, Processor: processor, State: state}
	}
}

// ErasurePreview is what a dry run shows.
type ErasurePreview struct {
	EventCount      int               `json:"event_count"`
	Events          []MatchedEvent    `json:"events"`
	UnfinishedCount int               `json:"unfinished_count"`
	Unfinished      []UnfinishedEvent `json:"unfinished"`
	Quarantined     int               `json:"quarantined_requests"`
}

// Preview names up to limit of the events, and of the unfinished ones.
func (p *Plan) Preview(limit int) ErasurePreview {
	events, unfinished := p.Events(), p.Unfinished()
	return ErasurePreview{
		EventCount: len(events), Events: events[:min(len(events), limit)],
		UnfinishedCount: len(unfinished), Unfinished: unfinished[:min(len(unfinished), limit)], Quarantined: p.quarantined,
	}
}
