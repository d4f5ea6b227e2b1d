// Package tail follows events and the processors' decisions as they are written.
//
// This package is hookline's own: its API can change in any release.
package tail

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

// Entry is an event as it is stored, or a processor's decision on one.
type Entry struct {
	At time.Time `json:"at"`
	// Outcome is stored, replay or reconciled for an event, and else the attempt's.
	Outcome   string `json:"outcome"`
	Processor string `json:"processor,omitempty"`
	Source    string `json:"source"`
	Tenant    string `json:"tenant,omitempty"`
	EventID   string `json:"event_id"`
	EventType string `json:"event_type"`
	ObjectID  string `json:"object_id"`
	Error     string `json:"error,omitempty"`
}

// Follow shows what matches from filter.Since, or from the moment at which it calls started, until ctx
// ends. It joins no group and commits nothing.
func Follow(ctx context.Context, inst *operations.Installation, filter operations.EventFilter, started func(), show func(Entry) error) error {
	filter.Source = inst.Sources.Current(filter.Source)
	match, err := filter.Matcher()
	if err != nil {
		return err
	}
	events, from := inst.Cluster.Topics.Events(), map[string]map[int32]kgo.Offset{}
	for _, topic := range []string{events, inst.Cluster.Topics.Attempts()} {
		offsets, err := inst.Cluster.Ends(ctx, topic)
		if err == nil && !filter.Since.IsZero() {
			offsets, err = inst.Cluster.OffsetsAt(ctx, topic, filter.Since)
		}
		if err != nil {
			return operations.ExplainMissingTopic(err)
		}
		from[topic] = map[int32]kgo.Offset{}
		for p, offset := range offsets {
			from[topic][int32(p)] = kgo.NewOffset().At(offset)
		}
	}
	client, err := inst.Cluster.Client("tail", kgo.ConsumePartitions(from), kgo.FetchMaxBytes(8<<20))
	if err != nil {
		return err
	}
	defer client.Close()
	started()
	for {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("follow the topics: %w", err)
		}
		erased, err := inst.Erased(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		var entries []Entry
		for record := range fetches.RecordsAll() {
			entries = appendEntries(entries, record, record.Topic == events, erased)
		}
		slices.SortStableFunc(entries, func(a, b Entry) int { return a.At.Compare(b.At) })
		for _, s := range entries {
			s.Source = inst.Sources.Current(s.Source)
			if !match(&schemas.Event{ID: s.EventID, Type: s.EventType, Source: s.Source, Tenant: s.Tenant, ObjectID: s.ObjectID}, s.At) {
				continue
			}
			s.Error = inst.Privacy[s.Source].Error(s.Error) // it may have been stored under an earlier rule
			if err := show(s); err != nil {
				return err
			}
		}
	}
}

// appendEntries skips what hookline did not write, which the sink reports.
func appendEntries(entries []Entry, record *kgo.Record, isEvent bool, erased *erasure.Set) []Entry {
	if !isEvent {
		for a, err := range schemas.Attempts(record.Value) {
			if err == nil {
				erased.EraseAttempt(&a)
				entries = append(entries, Entry{a.At, string(a.Outcome), a.Processor, a.Source, a.Tenant, a.EventID, a.EventType, a.ObjectID, a.Error})
			}
		}
	} else if e, err := schemas.ParseEvent(record); err == nil {
		erased.Erase(&e)
		outcome := cmp.Or(map[schemas.Origin]string{schemas.OriginWebhook: "stored"}[e.Origin], string(e.Origin))
		entries = append(entries, Entry{At: e.ReceivedAt, Outcome: outcome, Source: e.Source, Tenant: e.Tenant, EventID: e.ID, EventType: e.Type, ObjectID: e.ObjectID})
	}
	return entries
}
