package erase

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/schemas"
)

// reader is a processor in the config, and where it reads on in each partition of the events topic.
type reader struct {
	name     string
	selector *spec.Selector
	next     map[int32]int64
}

// search looks in every place that holds whole events, since any of them may have the only copy. The states go
// first: an event that leaves one meanwhile is then in a dead letter, or has finished.
func (p *Plan) search(ctx context.Context) error {
	p.found, p.unfinished, p.copies = map[schemas.Hash]foundEvent{}, map[unfinishedKey]UnfinishedEvent{}, map[string]*copies{}
	facts, err := p.inst.Facts(ctx)
	if err != nil {
		return err
	}
	for _, name := range append(slices.Sorted(maps.Keys(p.inst.Processors)), p.inst.RemovedProcessors(facts)...) {
		next, err := p.searchState(ctx, name)
		if err == nil {
			err = p.addReader(ctx, facts, name, next)
		}
		if err != nil {
			return err
		}
	}
	if err := p.searchEvents(ctx); err != nil {
		return err
	}
	if err := p.searchLetters(ctx); err != nil {
		return err
	}
	requests, err := p.searchQuarantine(ctx)
	p.quarantined = len(requests)
	if err != nil || p.db == nil {
		return err
	}
	for event, err := range p.db.FindErased(ctx, p.set) {
		if err == nil {
			_, err = p.add(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// searchState names a processor's waiting events that match, and returns its position in each partition that has one.
func (p *Plan) searchState(ctx context.Context, processor string) (next map[int32]int64, err error) {
	topic, next := p.inst.Cluster.Topics.State(processor), map[int32]int64{}
	if _, err := p.inst.Cluster.Describe(ctx, topic); errors.Is(err, kerr.UnknownTopicOrPartition) {
		return next, nil
	}
	held, waiting := p.countAfresh(topic), map[recordKey]schemas.Hash{}
	for record, err := range p.inst.Cluster.Scan(ctx, topic) {
		if err != nil {
			return nil, err
		}
		if len(record.Key) == 0 {
			continue
		}
		matches := false
		switch kind := record.Key[0]; {
		case record.Value == nil:
			delete(waiting, keyOf(record))
		case kind == schemas.StatePosition:
			var position schemas.Position
			position, err = schemas.ParsePosition(record.Value)
			next[record.Partition] = position.Next
		case kind == schemas.StateProgress:
			matches, err = p.progressMatches(record)
		case kind == schemas.StateEvent:
			var event schemas.Event
			event, err = schemas.DecodeEvent(record.Value)
			matches = err == nil && p.set.Has(&event)
			if matches {
				waiting[keyOf(record)], err = p.add(&event)
			}
		}
		if err != nil {
			return nil, err
		}
		held.inCompacted(record, matches)
	}
	for _, event := range waiting {
		p.addUnfinished(event, processor, stateWaiting)
	}
	return next, nil
}

func (p *Plan) progressMatches(record *kgo.Record) (bool, error) {
	progress, err := schemas.ParseProgress(record.Value)
	about := &schemas.Event{Source: progress.Route.Source, Tenant: progress.Route.Tenant, ReceivedAt: progress.ReceivedAt}
	return slices.ContainsFunc(progress.Failures, func(f schemas.Failure) bool { return p.set.Mentions(about, f.Error, f.Response) }), err
}

// addReader leaves out a processor that will pass over the events: one that no role has seen yet, or that is newer
// than the erasure that is being confirmed.
func (p *Plan) addReader(ctx context.Context, facts kafka.Facts, name string, next map[int32]int64) error {
	started, exists, err := kafka.StartOf(facts, name)
	cfg, configured := p.inst.Processors[name]
	if err != nil || !exists || !configured {
		return err
	}
	if recorded, existed := p.record.Processors[name]; p.values == 0 && (!existed || started.At.After(recorded)) {
		return nil
	}
	selector, err := spec.NewSelector(cfg)
	if err != nil {
		return err
	}
	start, err := cfg.Start.Locate(ctx, p.inst.Cluster, facts, name)
	for partition, offset := range start.Offsets {
		if _, hasPosition := next[int32(partition)]; !hasPosition {
			next[int32(partition)] = offset
		}
	}
	p.readers = append(p.readers, reader{name: name, selector: selector, next: next})
	return err
}

// searchEvents goes on from where its last call ended.
func (p *Plan) searchEvents(ctx context.Context) error {
	topic := p.inst.Cluster.Topics.Events()
	ends, err := p.inst.Cluster.Ends(ctx, topic)
	if err != nil {
		return err
	}
	if p.eventsEnd == nil {
		p.countAfresh(topic)
	}
	from := make([]int64, len(ends))
	copy(from, p.eventsEnd)
	for match, err := range erasedEvents(p.inst.Cluster.ScanRange(ctx, topic, from, ends), p.set) {
		if err != nil {
			return err
		}
		record, event := match.record, match.event
		p.copies[topic].inLog(record)
		key, err := p.add(&event)
		if err != nil {
			return err
		}
		p.inst.Sources.Rename(&event)
		for _, r := range p.readers {
			if record.Offset >= r.next[record.Partition] && r.selects(&event) {
				p.addUnfinished(key, r.name, stateUnread)
			}
		}
	}
	p.eventsEnd = ends
	return nil
}

func (r reader) selects(event *schemas.Event) bool {
	if event.Replay != nil {
		return event.Replay.Processor == r.name
	}
	selected, err := r.selector.Match(event)
	return selected && err == nil
}

// startTimes has the start of every processor that exists, whether or not this config has it.
func (p *Plan) startTimes(facts kafka.Facts) (map[string]time.Time, error) {
	times := map[string]time.Time{}
	for _, name := range slices.AppendSeq(p.inst.RemovedProcessors(facts), maps.Keys(p.inst.Processors)) {
		start, exists, err := kafka.StartOf(facts, name)
		if err != nil {
			return nil, err
		}
		if exists {
			times[name] = start.At
		}
	}
	return times, nil
}
