// Package recovery prepares a Kafka cluster, empty or filled by a mirror, to take the place of a lost one.
//
// It trusts no processor's state from the lost cluster. A mirror copies each topic up to a different point, so a
// copied state can call an event finished whose dead letter, output or waiting copy never arrived. The state is
// made again from ClickHouse, which has only committed outcomes.
//
// This package is hookline's own: its API can change in any release.
package recovery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

// clockSkew is how much the clocks of two hosts may differ.
const clockSkew = time.Minute

// Request says what to recover.
type Request struct {
	// Since is the earliest time whose events may be unfinished.
	Since time.Time
	// Tables is the installation's ClickHouse database, or nil if it has none.
	Tables driver.Conn
	// KafkaHandlers names the processors whose output was in the lost cluster.
	KafkaHandlers []string
	By            string
}

// Plan is what [Plan.Run] will do.
type Plan struct {
	Request
	// Copied is set if a mirror has filled the topics.
	Copied     bool
	Processors []Processor

	inst *operations.Installation
}

// Processor is the plan for one processor.
type Processor struct {
	Name string
	// Start is when the events that it reads again begin.
	Start time.Time
	// KeepsOutcomes is set if the events that ClickHouse shows as finished will be duplicates.
	KeepsOutcomes bool
	// Unfinished counts the events that ClickHouse shows as tried and not finished, dead letters among them.
	// OldestUnfinished is when the first of them was received.
	Unfinished       uint64
	OldestUnfinished time.Time
}

// NewPlan looks at the cluster and the tables, and changes nothing.
func NewPlan(ctx context.Context, inst *operations.Installation, request Request) (*Plan, error) {
	if request.Since.After(time.Now()) {
		return nil, errors.New("--since is in the future: give a time before the oldest event that may be unfinished")
	}
	plan := &Plan{Request: request, inst: inst}
	if err := plan.checkStopped(ctx); err != nil {
		return nil, err
	}
	var err error
	plan.Copied, err = isCopy(ctx, inst.Cluster)
	if err != nil {
		return nil, err
	}
	// Only a copy has the lost cluster's facts.
	var facts kafka.Facts
	if _, err := inst.Cluster.Describe(ctx, inst.Cluster.Topics.Control()); plan.Copied && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		facts, err = inst.Facts(ctx)
		if err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inst.Processors)) {
		processor, err := plan.planProcessor(ctx, name, facts)
		if err != nil {
			return nil, fmt.Errorf("processor %s: %w", name, err)
		}
		plan.Processors = append(plan.Processors, processor)
	}
	return plan, nil
}

// isCopy reports whether a mirror filled the topics. An interrupted recovery makes any cluster look like a copy,
// so then the answer is what that recovery found.
func isCopy(ctx context.Context, cluster *kafka.Cluster) (bool, error) {
	copied, err := cluster.IsCopy(ctx)
	if err != nil || !copied {
		return false, err
	}
	noted, err := notedAsEmpty(ctx, cluster)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return true, nil // a recovery would have made the missing topic
	}
	return !noted, err
}

// notedAsEmpty reports whether a recovery has found that no mirror filled this events topic.
func notedAsEmpty(ctx context.Context, cluster *kafka.Cluster) (bool, error) {
	if _, err := cluster.Describe(ctx, cluster.Topics.Control()); err != nil {
		return false, err
	}
	events, err := cluster.Describe(ctx, cluster.Topics.Events())
	if err != nil {
		return false, err
	}
	facts, err := cluster.Facts(ctx)
	if err != nil {
		return false, err
	}
	earlier, _, err := kafka.Get[schemas.Recovery](facts, schemas.ControlRecovery)
	ends, noted := earlier.Copied[events.Name+"/"+events.ID]
	return noted && len(ends) == 0, err
}

func (p *Plan) checkStopped(ctx context.Context) error {
	topics := p.inst.Cluster.Topics
	groups := []string{topics.JobGroup(schemas.SinkJob)}
	for name := range p.inst.Processors {
		groups = append(groups, topics.ProcessorGroup(name))
	}
	for _, group := range groups {
		members, err := p.inst.Cluster.GroupSize(ctx, group)
		if err != nil {
			return err
		}
		if members > 0 {
			return fmt.Errorf("group %s has members: stop every hookline process and worker that uses this cluster first", group)
		}
	}
	return nil
}

// planProcessor starts a processor at Since, unless it is younger than that: it must not get the events from
// before it existed.
func (p *Plan) planProcessor(ctx context.Context, name string, facts kafka.Facts) (Processor, error) {
	processor := Processor{Name: name, KeepsOutcomes: p.Tables != nil && !slices.Contains(p.KafkaHandlers, name)}
	configured := p.inst.Processors[name].Start
	_, recorded, err := kafka.StartOf(facts, name)
	if err != nil {
		return processor, err
	}
	if recorded || !configured.Time().IsZero() {
		processor.Start, err = configured.Since(facts, name)
	} else if p.Tables != nil {
		processor.Start, err = firstDecided(ctx, p.Tables, name)
	}
	if err != nil {
		return processor, err
	}
	if processor.Start.Before(p.Since) {
		processor.Start = p.Since
	}
	if p.Tables != nil {
		processor.Unfinished, processor.OldestUnfinished, err = countUnfinished(ctx, p.Tables, name)
	}
	return processor, err
}
