package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// layout is the topics that a processor reads and writes.
type layout struct {
	events, state, attempts, dlq, output kafka.Topic
}

// layoutCache lets partitions that open together ask the cluster once.
type layoutCache struct {
	mu     sync.Mutex
	layout layout
	asked  time.Time
}

// describe gives the layout as it was at some moment after since.
func (p *processor) describe(ctx context.Context, since time.Time) (layout, error) {
	cache := &p.layout
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.asked.After(since) {
		return cache.layout, nil
	}
	var l layout
	var err error
	asked, topics := time.Now(), p.cluster.Topics
	for name, topic := range map[string]*kafka.Topic{
		topics.Events(): &l.events, topics.State(p.Name): &l.state, topics.Attempts(): &l.attempts, topics.DLQ(): &l.dlq,
	} {
		if *topic, err = p.cluster.Describe(ctx, name); err != nil {
			return l, err
		}
	}
	if p.Output.Topic != "" {
		if l.output, err = p.cluster.Ensure(ctx, p.cluster.LogSpec(p.Output.Topic, l.events.Partitions)); err != nil {
			return l, err
		}
	}
	if before := cache.layout.events.Partitions; before != 0 {
		p.checkPartitions(l.events.Partitions, before)
	}
	cache.layout, cache.asked = l, asked
	p.reshare(func() { p.total = int(l.events.Partitions) })
	p.checkPartitions(l.events.Partitions, l.state.Partitions)
	return l, nil
}

func (p *processor) checkPartitions(now, builtFor int32) {
	if now == builtFor {
		return
	}
	why := fmt.Sprintf("topic %s has %d partitions but the state was built for %d, so objects have left their dedup state behind: see docs/operations.md#partitions",
		p.cluster.Topics.Events(), now, builtFor)
	if p.repartitioned.CompareAndSwap(nil, &why) {
		p.nudge()
	}
}

// firstPosition is where a partition with no state begins.
func (p *processor) firstPosition(ctx context.Context, l layout, number int32) (schemas.Position, error) {
	position := schemas.Position{EventsTopicID: l.events.ID, Partitions: l.events.Partitions, Clean: true}
	var offsets []int64
	var err error
	switch start := p.Config.Start; {
	case start.earliest:
		offsets, err = p.cluster.Starts(ctx, l.events.Name)
	case start.latest:
		position.Since = time.Now()
		offsets, err = p.cluster.Ends(ctx, l.events.Name)
	case !start.at.IsZero():
		position.Since, position.From = start.at, start.at
		// A record is written after it is received, but perhaps by a slower clock.
		offsets, err = p.cluster.OffsetsAt(ctx, l.events.Name, start.at.Add(-time.Minute))
	default:
		var seen schemas.Start
		var known bool
		if seen, known, err = kafka.StartOf(*p.facts.Load(), p.Name); err == nil && !known {
			err = fmt.Errorf("the control topic has no start for processor %s: run hookline migrate", p.Name)
		}
		position.Since, offsets = seen.At, seen.Offsets
	}
	if int(number) < len(offsets) { // a partition added since the start is read from its beginning
		position.Next = offsets[number]
	}
	// Providers give the time of an event in whole seconds.
	position.Since = position.Since.Truncate(time.Second)
	return position, err
}
