package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/time/rate"

	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

// Migrate creates missing topics, checks existing ones, and records the start position of each new processor.
// Every role calls it before it takes work, so that a processor's start is before the first event meant for
// it. Any number of processes may run it at once.
func (c *Cluster) Migrate(ctx context.Context, processors []string) error {
	err := c.migrate(ctx, processors)
	if err == nil {
		c.noteMigrated()
	} else if errors.Is(err, kerr.TopicAuthorizationFailed) {
		err = fmt.Errorf("%w: `hookline migrate --print` lists the topics and ACLs to ask for", err)
	}
	return err
}

// Migrated is closed once [Cluster.Migrate] has succeeded. Until then no event may be written.
func (c *Cluster) Migrated() <-chan struct{} { return c.migrated }

// IsMigrated reports whether [Cluster.Migrated] is closed.
func (c *Cluster) IsMigrated() bool {
	select {
	case <-c.migrated:
		return true
	default:
		return false
	}
}

func (c *Cluster) migrate(ctx context.Context, processors []string) error {
	if err := c.Ping(ctx); err != nil {
		return err
	}
	if copied, err := c.IsCopy(ctx); err != nil {
		return err
	} else if copied {
		return ErrCopied
	}
	events, err := c.Ensure(ctx, c.LogSpec(c.Topics.Events(), c.cfg.Partitions))
	if err != nil {
		return err
	}
	var faults []error
	for _, spec := range c.Specs(events.Partitions, processors) {
		topic, err := c.Ensure(ctx, spec)
		if err != nil {
			return err
		}
		if compactsLate(topic, spec) && !slices.Contains(c.cfg.Accept, maxCompactionLag) {
			settled, err := c.limitCompactionLag(ctx, topic)
			if err != nil {
				return err
			}
			if settled {
				delete(spec.Configs, maxCompactionLag)
			}
		}
		fault, err := c.topicFaults(ctx, topic, spec, events)
		if err != nil {
			return err
		}
		faults = append(faults, fault)
	}
	facts, err := c.Facts(ctx)
	if err == nil && GrowthOf(facts).Step == schemas.GrowthSplit {
		return ErrGrowing // during a growth, the topics' partition counts may differ
	}
	if err := cmp.Or(errors.Join(faults...), err); err != nil {
		return err
	}
	if err := c.noteHome(ctx, facts); err != nil {
		return err
	}
	return c.noteStarts(ctx, facts, processors)
}

// MigrateWhenUp is [Cluster.Migrate] for a process that starts: it waits for Kafka, since exiting
// would only turn an outage into a crash loop.
func (c *Cluster) MigrateWhenUp(ctx context.Context, processors []string) error {
	sometimes := rate.Sometimes{Interval: 10 * time.Second}
	for fails := 1; ; fails++ {
		err := c.Migrate(ctx, processors)
		if !Transient(err) || ctx.Err() != nil {
			return err
		}
		sometimes.Do(func() { c.log.Warn("waiting for Kafka", "error", err) })
		retry.Sleep(ctx, retry.Backoff(fails, 500*time.Millisecond, 3*time.Second))
	}
}

// checkAgainstEvents checks a topic against the events topic.
func (c *Cluster) checkAgainstEvents(topic, events Topic) error {
	needs := min(events.MaxMessageBytes(), int32(c.cfg.MaxMessageBytes))
	switch topic.Name {
	case c.Topics.Control(), c.Topics.Tenants(), c.Topics.Cursors(), c.Topics.Erasures():
		if topic.Partitions != 1 {
			return fmt.Errorf("topic %s has %d partitions and needs 1: delete it and create it again with one partition", topic.Name, topic.Partitions)
		}
		return nil
	case c.Topics.Deliveries(), c.Topics.Attempts(), c.Topics.Changes(), c.Topics.Reconciles():
		needs = 2 * schemas.PackBytes
	case c.Topics.Quarantine():
		if topic.Partitions != 1 {
			return fmt.Errorf("topic %s has %d partitions and needs 1: delete it and create it again with one partition", topic.Name, topic.Partitions)
		}
	case c.Topics.Events(), c.Topics.DLQ():
	default:
		if topic.Partitions != events.Partitions {
			return fmt.Errorf("topic %s has %d partitions but %s was built for %d, so objects now map to partitions that lack their dedup state: see docs/operations.md#partitions",
				events.Name, events.Partitions, topic.Name, topic.Partitions)
		}
	}
	if topic.MaxMessageBytes() < needs {
		return fmt.Errorf("topic %s has %s=%d and needs %d, or a large event could not be written to it: change the topic, or lower kafka.max_message_bytes",
			topic.Name, maxMessageBytes, topic.MaxMessageBytes(), needs)
	}
	return nil
}

func (c *Cluster) noteStarts(ctx context.Context, facts Facts, processors []string) (err error) {
	for _, name := range processors {
		if _, known, err := StartOf(facts, name); err != nil {
			return err
		} else if known {
			continue
		}
		start := schemas.Start{At: time.Now()}
		start.Offsets, err = c.Ends(ctx, c.Topics.Events())
		if err != nil {
			return err
		}
		if err := Put(ctx, c, schemas.ControlStart+name+"/"+rand.Text(), start); err != nil {
			return err
		}
	}
	return nil
}

// StartOf returns the moment at which a processor was first seen in the config.
func StartOf(facts Facts, processor string) (start schemas.Start, known bool, err error) {
	starts, err := List[schemas.Start](facts, schemas.ControlStart+processor+"/")
	for _, other := range starts {
		if !known {
			start, known = other, true
		}
		if other.At.Before(start.At) {
			start.At = other.At
		}
		for p := range min(len(start.Offsets), len(other.Offsets)) {
			start.Offsets[p] = min(start.Offsets[p], other.Offsets[p])
		}
	}
	return start, known, err
}

// Starts lists the first offset of each of a topic's partitions.
func (c *Cluster) Starts(ctx context.Context, topic string) ([]int64, error) {
	return offsets(ctx, topic, c.Admin.ListStartOffsets)
}

// Ends lists the offset below which each of a topic's partitions has no open transaction.
func (c *Cluster) Ends(ctx context.Context, topic string) ([]int64, error) {
	return offsets(ctx, topic, c.Admin.ListCommittedOffsets)
}

// OffsetsAt lists each partition's first offset that was written at or after t, or else its end.
func (c *Cluster) OffsetsAt(ctx context.Context, topic string, t time.Time) ([]int64, error) {
	return offsets(ctx, topic, func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
		return c.Admin.ListOffsetsAfterMilli(ctx, max(t.UnixMilli(), 0), topics...)
	})
}

func offsets(ctx context.Context, topic string, list func(context.Context, ...string) (kadm.ListedOffsets, error)) ([]int64, error) {
	for fails := 1; ; fails++ {
		listed, err := list(ctx, topic)
		if err == nil {
			err = listed.Error()
		}
		if err == nil {
			byPartition := make([]int64, len(listed[topic]))
			listed.Each(func(o kadm.ListedOffset) { byPartition[o.Partition] = o.Offset })
			return byPartition, nil
		}
		// A new partition has no leader for a moment.
		if !kerr.IsRetriable(err) || fails == 10 || !retry.Sleep(ctx, retry.Backoff(fails, 20*time.Millisecond, time.Second)) {
			return nil, fmt.Errorf("list the offsets of topic %s: %w", topic, err)
		}
	}
}
