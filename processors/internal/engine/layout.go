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
		*topic, err = p.cluster.Describe(ctx, name)
		if err != nil {
			return l, err
		}
	}
	if p.Output.Topic != "" {
		l.output, err = p.cluster.Ensure(ctx, p.cluster.LogSpec(p.Output.Topic, l.events.Partitions))
		if err != nil {
			return l, err
		}
	}
	if before := cache.layout.events.Partitions; before != 0 {
		p.checkPartitions(l.events.Partitions, before)
	}
	cache.layout, cache.asked = l, asked
	p.changeOwnership(func() { p.total = int(l.events.Partitions) })
	p.checkPartitions(l.events.Partitions, l.state.Partitions)
	return l, nil
}

func (p *processor) checkPartitions(now, builtFor int32) {
	if now == builtFor {
		return
	}
	why := fmt.Sprintf("topic %s has %d partitions but the state was built for %d, so objects now map to partitions that lack their dedup state: see docs/operations.md#partitions",
		p.cluster.Topics.Events(), now, builtFor)
	if p.repartitioned.CompareAndSwap(nil, &why) {
		p.wake()
	}
}

// firstPosition is where a partition with no state begins.
func (p *processor) firstPosition(ctx context.Context, l layout, number int32) (schemas.Position, error) {
	position := schemas.Position{EventsTopicID: l.events.ID, Partitions: l.events.Partitions, Clean: true, From: p.Config.Start.Time()}
	start, err := p.Config.Start.Locate(ctx, p.cluster, *p.facts.Load(), p.Name)
	if int(number) < len(start.Offsets) { // a partition added since the start is read from its beginning
		position.Next = start.Offsets[number]
	}
	// Providers give the time of an event in whole seconds.
	position.Since = start.At.Truncate(time.Second)
	if err == nil && number == 0 { // one partition reports for all
		err = p.reportShortfall(ctx)
	}
	return position, err
}
