package recovery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/schemas"
)

// Run carries the plan out, and calls done with the number of finished events that each processor knows. If it is
// interrupted, no role starts on the cluster until it has been run again.
func (p *Plan) Run(ctx context.Context, done func(processor string, known int)) error {
	cluster := p.inst.Cluster
	events, err := p.prepareTopics(ctx)
	if err != nil {
		return err
	}
	facts, err := cluster.Facts(ctx)
	if err != nil {
		return err
	}
	if err := p.noteRecovery(ctx, facts); err != nil {
		return err
	}
	// No control topic has an empty ID, so the roles now take this one for a copy.
	if err := kafka.Put(ctx, cluster, schemas.ControlHome, schemas.Home{}); err != nil {
		return err
	}
	// These groups' offsets would be the lost cluster's, if a mirror has copied them.
	for _, group := range []string{cluster.Topics.DeadLetterCountsGroup(), cluster.Topics.JobGroup(schemas.SinkJob)} {
		if err := p.deleteGroup(ctx, group); err != nil {
			return err
		}
	}
	for _, processor := range p.Processors {
		known, err := p.recoverProcessor(ctx, processor, events, facts)
		if err != nil {
			return fmt.Errorf("processor %s: %w", processor.Name, err)
		}
		done(processor.Name, known)
	}
	if err := p.rewindCursors(ctx, facts); err != nil {
		return err
	}
	if err := p.tidyTables(ctx); err != nil {
		return err
	}
	if err := cluster.Delete(ctx, schemas.ControlHome); err != nil {
		return err
	}
	p.inst.Note(ctx, schemas.ChangeRecover, "", p.By, "events since "+terminal.Time(p.Since))
	return cluster.Migrate(ctx, slices.Sorted(maps.Keys(p.inst.Processors)))
}

// prepareTopics makes the topics that are missing, and returns the events topic.
func (p *Plan) prepareTopics(ctx context.Context) (kafka.Topic, error) {
	cluster := p.inst.Cluster
	events, err := cluster.Ensure(ctx, cluster.LogSpec(cluster.Topics.Events(), cluster.Config().Partitions))
	if err != nil {
		return events, err
	}
	for _, spec := range cluster.Specs(events.Partitions, nil) {
		// The quarantine's notes name requests by offset, and a tenant's cursor may be ahead of the copied events.
		if p.Copied && (spec.Name == cluster.Topics.Quarantine() || spec.Name == cluster.Topics.Cursors()) {
			err = p.replaceTopic(ctx, spec)
		} else {
			_, err = cluster.Ensure(ctx, spec)
		}
		if err != nil {
			return events, err
		}
	}
	return events, nil
}

func (p *Plan) replaceTopic(ctx context.Context, spec kafka.TopicSpec) error {
	cluster := p.inst.Cluster
	_, err := cluster.Admin.DeleteTopic(ctx, spec.Name)
	if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return fmt.Errorf("delete topic %s: %w", spec.Name, err)
	}
	// Brokers hear of a deletion one by one.
	for tries := 1; ; tries++ {
		if _, err := cluster.Describe(ctx, spec.Name); errors.Is(err, kerr.UnknownTopicOrPartition) {
			break
		}
		if tries == 60 || !retry.Sleep(ctx, retry.Backoff(tries, 20*time.Millisecond, time.Second)) {
			return fmt.Errorf("topic %s is still there after it was deleted: stop the mirror that makes it again", spec.Name)
		}
	}
	_, err = cluster.Ensure(ctx, spec)
	return err
}

func (p *Plan) deleteGroup(ctx context.Context, group string) error {
	_, err := p.inst.Cluster.Admin.DeleteGroup(ctx, group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("delete group %s: %w", group, err)
	}
	return nil
}

// noteRecovery tells the sink where the copied records end, and the reconciler which time to go over.
func (p *Plan) noteRecovery(ctx context.Context, facts kafka.Facts) error {
	cluster := p.inst.Cluster
	earlier, _, err := kafka.Get[schemas.Recovery](facts, schemas.ControlRecovery)
	if err != nil {
		return err
	}
	recovery := schemas.Recovery{At: time.Now(), By: p.By, Since: p.Since, Copied: map[string][]int64{}}
	topics := cluster.Topics
	for _, name := range []string{topics.Events(), topics.Deliveries(), topics.Attempts(), topics.Changes(), topics.Reconciles()} {
		topic, err := cluster.Describe(ctx, name)
		if err != nil {
			return err
		}
		key := name + "/" + topic.ID
		ends, noted := earlier.Copied[key]
		if !noted && p.Copied {
			ends, err = cluster.Ends(ctx, name)
			if err != nil {
				return err
			}
		}
		recovery.Copied[key] = ends
	}
	return kafka.Put(ctx, cluster, schemas.ControlRecovery, recovery)
}

func (p *Plan) recoverProcessor(ctx context.Context, processor Processor, events kafka.Topic, facts kafka.Facts) (known int, err error) {
	cluster, name := p.inst.Cluster, processor.Name
	// A mirror may have copied the group's offsets. The broker refuses this if a process has joined meanwhile.
	if err := p.deleteGroup(ctx, cluster.Topics.ProcessorGroup(name)); err != nil {
		return 0, err
	}
	specs := cluster.Specs(events.Partitions, []string{name})
	if err := p.replaceTopic(ctx, specs[len(specs)-1]); err != nil {
		return 0, err
	}
	start := schemas.Start{At: processor.Start.Truncate(time.Second)}
	start.Offsets, err = cluster.OffsetsAt(ctx, events.Name, start.At.Add(-clockSkew))
	if err != nil {
		return 0, err
	}
	startKey := schemas.ControlStart + name + "/recovered"
	recorded := start
	// Erasures know a processor by the time of its first start.
	if first, known, err := kafka.StartOf(facts, name); err != nil {
		return 0, err
	} else if known && (p.Copied || first.At.Before(start.At)) {
		recorded.At = first.At
	}
	if err := kafka.Put(ctx, cluster, startKey, recorded); err != nil {
		return 0, err
	}
	// These facts hold the lost cluster's offsets and serial numbers.
	for key := range facts {
		outdated := key == schemas.ControlGap+name || strings.HasPrefix(key, schemas.ControlStart+name+"/") || strings.HasPrefix(key, schemas.ControlWaiting+name+"/")
		if outdated && key != startKey {
			if err := cluster.Delete(ctx, key); err != nil {
				return 0, err
			}
		}
	}
	return p.writeState(ctx, processor, events, start, kafka.GrowthOf(facts))
}

// rewindCursors makes each source's next run begin at Since, and be due now.
func (p *Plan) rewindCursors(ctx context.Context, facts kafka.Facts) error {
	for source, names := range p.inst.Sources {
		if source != names[0] {
			continue
		}
		cursor, _, err := kafka.Get[schemas.Cursor](facts, schemas.ControlCursor+source)
		if err != nil {
			return err
		}
		if cursor.Through.After(p.Since) {
			cursor.Through, cursor.RanAt, cursor.Due = p.Since, time.Time{}, time.Time{}
			if err := kafka.Put(ctx, p.inst.Cluster, schemas.ControlCursor+source, cursor); err != nil {
				return err
			}
		}
	}
	return nil
}

// tidyTables ends what ClickHouse has left open of the lost cluster.
func (p *Plan) tidyTables(ctx context.Context) error {
	if p.Tables == nil {
		return nil
	}
	var streams []string
	for _, spec := range p.inst.Cluster.Specs(1, nil) {
		topic, err := p.inst.Cluster.Describe(ctx, spec.Name)
		if err != nil {
			return err
		}
		streams = append(streams, topic.Name+"/"+topic.ID)
	}
	if err := closeLostBatches(ctx, p.Tables, streams); err != nil {
		return err
	}
	return p.removeLostLetters(ctx)
}

// removeLostLetters spares the rows of this cluster's own letters, which a sink may have written already.
func (p *Plan) removeLostLetters(ctx context.Context) error {
	cluster := p.inst.Cluster
	topic, err := cluster.Describe(ctx, cluster.Topics.DLQ())
	if err != nil {
		return err
	}
	var claims uint64
	if err := p.Tables.QueryRow(ctx, "SELECT count() FROM sink_batches WHERE startsWith(stream, ?)", topic.Name+"/"+topic.ID).Scan(&claims); err != nil {
		return err
	}
	before := time.Now().Add(clockSkew)
	if claims > 0 {
		err = p.eachLetter(ctx, func(letter *schemas.DeadLetter) error {
			if letter.At.Before(before) {
				before = letter.At
			}
			return nil
		})
	}
	if err != nil {
		return err
	}
	return removeOpenLetters(ctx, p.Tables, before)
}
