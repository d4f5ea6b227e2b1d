package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/quarantinelog"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

// ErrSourceInConfig marks a source that cannot be forgotten.
var ErrSourceInConfig = errors.New("is in the config")

// HeldTotals is what is held of one source, as its holders last reported.
type HeldTotals struct {
	Events  int64 `json:"events" doc:"Events that processors hold, counted once for each processor"`
	Records int64 `json:"records" doc:"Rows that the sink has not yet written to ClickHouse"`
}

// CheckForgetSource returns what [ForgetSource] would release, or the error for which it would refuse.
func CheckForgetSource(ctx context.Context, inst *operations.Installation, source string) (held HeldTotals, err error) {
	if current := inst.Sources.Current(source); current != source {
		return held, fmt.Errorf("source %s %w, as an earlier name of %s, so its events are not held", source, ErrSourceInConfig, current)
	}
	if inst.Sources.Has(source) {
		return held, fmt.Errorf("source %s %w: remove it there and deploy that first. If a role holds its events, give that role this config", source, ErrSourceInConfig)
	}
	all, err := HeldSources(ctx, inst)
	return all[source], err
}

// HeldSources returns what the processors and the sink hold, by the current name of each source that their configs lack.
func HeldSources(ctx context.Context, inst *operations.Installation) (map[string]HeldTotals, error) {
	sink := inst.Cluster.Topics.JobGroup(schemas.SinkJob)
	groups := []string{sink}
	for processor := range inst.Processors {
		groups = append(groups, inst.Cluster.Topics.ProcessorGroup(processor))
	}
	all := map[string]HeldTotals{}
	for _, group := range groups {
		offsets, err := inst.Cluster.GroupOffsets(ctx, group)
		if err != nil {
			return nil, fmt.Errorf("read the offsets of group %s: %w", group, err)
		}
		for _, offset := range offsets.Sorted() {
			status, _ := schemas.ParsePartitionStatus(offset.Metadata) // another tool's commit holds nothing
			for _, held := range status.Held {
				source := inst.Sources.Current(held.Source)
				totals := all[source]
				if group == sink {
					totals.Records += held.Events
				} else {
					totals.Events += held.Events
				}
				all[source] = totals
			}
		}
	}
	return all, nil
}

// ForgetSource says that a source will not come back to the config. The processors and the sink then
// decide about the events that it has received so far, in place of holding them.
func ForgetSource(ctx context.Context, inst *operations.Installation, source, by string) (HeldTotals, error) {
	held, err := CheckForgetSource(ctx, inst, source)
	if err != nil {
		return held, err
	}
	if err := kafka.Put(ctx, inst.Cluster, schemas.ControlGone+source, schemas.Gone{At: time.Now(), By: by}); err != nil {
		return held, operations.ExplainMissingTopic(err)
	}
	if err := quarantinelog.DiscardAll(ctx, inst.Cluster, quarantinelog.Owner{Source: source}, by); err != nil {
		return held, operations.ExplainMissingTopic(err)
	}
	// The name is now free for another source.
	if err := inst.Cluster.Delete(ctx, schemas.ControlRenamed+source); err != nil {
		return held, err
	}
	inst.Cluster.Note(ctx, schemas.Change{
		Kind: schemas.ChangeForget, Source: source, Actor: by,
		Detail: fmt.Sprintf("%d events held by processors, %d rows held by the sink", held.Events, held.Records),
	})
	return held, nil
}
