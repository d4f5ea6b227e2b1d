package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

// Envelope is the room that a record needs beside its payload: the event's headers, and a dead
// letter's failures.
const Envelope = 256 << 10

// TopicSpec is a topic as hookline wants it.
type TopicSpec struct {
	Name       string
	Partitions int32
	Replicas   int16
	Configs    map[string]string
}

// Topic is a topic as the cluster describes it.
type Topic struct {
	Name       string
	ID         string
	Partitions int32
	Replicas   int16
	Configs    map[string]string

	// uniqueID differs from ID only where positions are stored with an empty one: see [schemas.Home].
	uniqueID string
	lacksID  bool
	// clusterID stands in for the ID where the brokers give none.
	clusterID string
}

func (t Topic) number(config string) int64 {
	n, _ := strconv.ParseInt(t.Configs[config], 10, 64) // the broker has checked it
	return n
}

// MaxMessageBytes is the largest batch that the topic takes.
func (t Topic) MaxMessageBytes() int32 { return int32(min(t.number(maxMessageBytes), largestMessage)) }

// Retention is how long the topic keeps a record.
func (t Topic) Retention() time.Duration { return t.duration(retentionMS) }

// TombstoneRetention is how long a compacted topic keeps a tombstone.
func (t Topic) TombstoneRetention() time.Duration { return t.duration("delete.retention.ms") }

func (t Topic) duration(config string) time.Duration {
	if ms := t.number(config); ms >= 0 && ms < math.MaxInt64/int64(time.Millisecond) {
		return time.Duration(ms) * time.Millisecond
	}
	return math.MaxInt64
}

// LogSpec describes a topic that keeps its records for the configured retention.
func (c *Cluster) LogSpec(name string, partitions int32) TopicSpec {
	return TopicSpec{Name: name, Partitions: partitions, Replicas: c.cfg.Replicas, Configs: map[string]string{
		cleanupPolicy:   "delete",
		retentionMS:     c.retention(),
		retentionBytes:  "-1",
		minISR:          strconv.Itoa(int(min(c.cfg.Replicas, 2))),
		uncleanElection: "false",
		maxMessageBytes: strconv.FormatInt(int64(c.cfg.MaxMessageBytes), 10),
	}}
}

func (c *Cluster) retention() string { return strconv.FormatInt(c.cfg.Retention.Milliseconds(), 10) }

func (c *Cluster) compactedSpec(name string, partitions int32) TopicSpec {
	spec := c.LogSpec(name, partitions)
	spec.Configs[cleanupPolicy] = "compact"
	spec.Configs[retentionMS] = "-1"
	spec.Configs[maxCompactionLag] = strconv.FormatInt(compactWithin.Milliseconds(), 10)
	// Only closed segments are compacted, and a restore reads all the rest.
	spec.Configs["segment.bytes"] = strconv.Itoa(128 << 20)
	spec.Configs["segment.ms"] = strconv.FormatInt((24 * time.Hour).Milliseconds(), 10)
	return spec
}

func (c *Cluster) quarantineSpec() TopicSpec {
	spec := c.LogSpec(c.Topics.Quarantine(), 1)
	spec.Configs[retentionMS] = strconv.FormatInt(schemas.QuarantineAge.Milliseconds(), 10)
	// Only closed segments are deleted, and unverified bodies must not stay much past their age.
	spec.Configs["segment.ms"] = strconv.FormatInt((4 * time.Hour).Milliseconds(), 10)
	return spec
}

// Specs lists an installation's topics, for an events topic with that many partitions.
func (c *Cluster) Specs(partitions int32, processors []string) []TopicSpec {
	specs := []TopicSpec{
		c.LogSpec(c.Topics.Events(), partitions),
		c.LogSpec(c.Topics.Deliveries(), partitions),
		c.LogSpec(c.Topics.Attempts(), partitions),
		c.LogSpec(c.Topics.Changes(), 1),
		c.LogSpec(c.Topics.Reconciles(), 1),
		c.quarantineSpec(),
		c.compactedSpec(c.Topics.DLQ(), partitions),
		c.compactedSpec(c.Topics.Control(), 1),
		c.compactedSpec(c.Topics.Tenants(), 1),
		c.compactedSpec(c.Topics.Cursors(), 1),
		c.compactedSpec(c.Topics.Erasures(), 1),
	}
	for _, name := range processors {
		specs = append(specs, c.compactedSpec(c.Topics.State(name), partitions))
	}
	return specs
}

// Describe asks the cluster about a topic. For one that does not exist, the error is
// [kerr.UnknownTopicOrPartition].
func (c *Cluster) Describe(ctx context.Context, name string) (Topic, error) {
	// The admin client's metadata is cached, and would miss a topic that was just made or changed.
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	metadata, err := request.RequestWith(ctx, c.Shared)
	if err != nil {
		return Topic{}, fmt.Errorf("describe topic %s: %w: %w", name, ErrUnreachable, err)
	}
	found := metadata.Topics[0]
	if err := kerr.ErrorForCode(found.ErrorCode); err != nil {
		return Topic{}, fmt.Errorf("describe topic %s: %w", name, err)
	}
	topic := Topic{
		Name: name, Partitions: int32(len(found.Partitions)),
		Replicas: math.MaxInt16, Configs: map[string]string{},
	}
	c.identify(&topic, found.TopicID, metadata.ClusterID)
	for _, partition := range found.Partitions {
		topic.Replicas = min(topic.Replicas, int16(len(partition.Replicas)))
	}
	configs, err := c.Admin.DescribeTopicConfigs(ctx, name)
	if err == nil {
		err = configs[0].Err
	}
	if err != nil {
		return Topic{}, fmt.Errorf("describe the settings of topic %s: %w", name, err)
	}
	for _, config := range configs[0].Configs {
		topic.Configs[config.Key] = config.MaybeValue()
	}
	// Where the cluster does not say, the config is all that is known.
	if topic.number(maxMessageBytes) <= 0 {
		topic.Configs[maxMessageBytes] = strconv.FormatInt(int64(c.cfg.MaxMessageBytes), 10)
	}
	if most := int64(c.cfg.MaxRequestBytes - requestOverhead); topic.number(maxMessageBytes) > most { // no request could hold a larger batch
		topic.Configs[maxMessageBytes] = strconv.FormatInt(most, 10)
	}
	return topic, nil
}

// Ensure creates a topic unless it exists, and describes it. It never alters one.
func (c *Cluster) Ensure(ctx context.Context, spec TopicSpec) (Topic, error) {
	topic, err := c.Describe(ctx, spec.Name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		if err := c.create(ctx, spec); err != nil {
			return Topic{}, err
		}
	}
	// Brokers hear of a new topic one by one.
	for fails := 1; kerr.IsRetriable(err) && fails < 30 && retry.Sleep(ctx, retry.Backoff(fails, 5*time.Millisecond, time.Second)); fails++ {
		topic, err = c.Describe(ctx, spec.Name)
	}
	return topic, err
}

// fitted lowers a spec's replication to what the cluster can provide. With two brokers, a minimum ISR of two
// would stop writes whenever one restarts.
func (c *Cluster) fitted(ctx context.Context, spec TopicSpec) (TopicSpec, error) {
	brokers, err := c.Admin.ListBrokers(ctx)
	if err != nil {
		return spec, fmt.Errorf("list brokers: %w: %w", ErrUnreachable, err)
	}
	return spec.fittedTo(len(brokers)), nil
}

func (spec TopicSpec) fittedTo(brokers int) TopicSpec {
	spec.Replicas = min(spec.Replicas, int16(brokers))
	if spec.Replicas < 3 {
		spec.Configs[minISR] = "1"
	}
	return spec
}

// MaxPayload is the largest event that fits every topic that may have to hold it.
func (c *Cluster) MaxPayload(ctx context.Context) (int64, error) {
	events, err := c.Describe(ctx, c.Topics.Events())
	return int64(min(events.MaxMessageBytes(), int32(c.cfg.MaxMessageBytes))) - Envelope, err
}
