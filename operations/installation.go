// Package operations holds what the operations share: the installation that they act on, the filter that
// chooses events, and who acts. Each operation is a package below this one.
//
// This package is hookline's own: its API can change in any release.
package operations

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/schemas"
)

// Installation is the pipeline that an operation acts on. It is safe for concurrent use.
type Installation struct {
	Cluster *kafka.Cluster
	// Processors has every processor in the config, by name.
	Processors map[string]spec.Config
	// Sources lets events be shown and chosen by their source's current name, whichever name they were stored under.
	Sources schemas.SourceNames
	// Privacy says what to remove from errors, answers and headers, which may have been stored under an earlier rule.
	Privacy redact.Rules

	erasures erasure.Log
}

// Erased returns what has been erased. Whatever shows or sends on a record of Kafka must ask it first.
// It is cheap enough to call for each record.
func (inst *Installation) Erased(ctx context.Context) (*erasure.Set, error) {
	return inst.erasures.Recent(ctx, inst.Cluster)
}

// ErrNotFound marks a processor or dead letter that does not exist.
var ErrNotFound = errors.New("not found")

// Processor returns a processor's config, or [ErrNotFound].
func (inst *Installation) Processor(name string) (spec.Config, error) {
	cfg, ok := inst.Processors[name]
	if !ok {
		names := strings.Join(slices.Sorted(maps.Keys(inst.Processors)), ", ")
		return cfg, fmt.Errorf("processor %q %w in the config, which has [%s]", name, ErrNotFound, names)
	}
	return cfg, nil
}

// ExplainMissingTopic adds the fix to the error that an installation gives before its first start.
func ExplainMissingTopic(err error) error {
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return fmt.Errorf("%w: check kafka.topic_prefix, or run `hookline migrate` if nothing has started yet", err)
	}
	return err
}

// Facts reads the control topic.
func (inst *Installation) Facts(ctx context.Context) (kafka.Facts, error) {
	facts, err := inst.Cluster.Facts(ctx)
	return facts, ExplainMissingTopic(err)
}

// Note records an operator's action for the changes table.
func (inst *Installation) Note(ctx context.Context, kind schemas.ChangeKind, processor, by, detail string) {
	inst.Cluster.Note(ctx, schemas.Change{Kind: kind, Processor: processor, Actor: by, Detail: detail})
}

// RemovedProcessors lists the processors that have a start in the control topic and are not in the config.
func (inst *Installation) RemovedProcessors(facts kafka.Facts) []string {
	var names []string
	for key := range facts {
		rest, isStart := strings.CutPrefix(key, schemas.ControlStart)
		name, _, _ := strings.Cut(rest, "/")
		_, configured := inst.Processors[name]
		if isStart && !configured {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ReplayRecord makes the record that sends an event to a processor again.
func (inst *Installation) ReplayRecord(event *schemas.Event, replay schemas.Replay, now time.Time) *kgo.Record {
	replayed := event.Replayed(replay, schemas.NewDeliveryID(now), now)
	inst.Sources.Rename(&replayed)
	return replayed.Record(inst.Cluster.Topics.Events())
}
