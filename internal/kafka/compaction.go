package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// compactWithin is how long a compacted topic may keep a record that was replaced or removed. With no
// limit, Kafka compacts only once half of a partition is new, which a quiet topic may never reach.
const compactWithin = 24 * time.Hour

// compactionLimits are asked for in turn, because a cluster may have a minimum.
var compactionLimits = []time.Duration{compactWithin, 7 * compactWithin, 30 * compactWithin}

// compactsLate reports whether a topic may keep removed records for longer than its spec allows.
func compactsLate(topic Topic, spec TopicSpec) bool {
	limit := Topic{Configs: spec.Configs}.number(maxCompactionLag)
	has := topic.number(maxCompactionLag)
	return limit > 0 && (has == 0 || has > limit)
}

// limitCompactionLag gives an existing topic the lowest limit that the cluster allows, and reports whether
// that is settled. It is not if this login may not alter the topic, which the topic's owner can put right.
func (c *Cluster) limitCompactionLag(ctx context.Context, topic Topic) (settled bool, err error) {
	_, reported := topic.Configs[maxCompactionLag]
	for _, limit := range compactionLimits {
		if topic.Configs[maxCompactionLag] != "" && topic.duration(maxCompactionLag) <= limit {
			break
		}
		value := strconv.FormatInt(limit.Milliseconds(), 10)
		altered, err := c.Admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Op: kadm.SetConfig, Name: maxCompactionLag, Value: &value}}, topic.Name)
		if err == nil {
			err = altered[0].Err
		}
		switch {
		case err == nil:
			c.log.Debug("limited how long a topic keeps removed records", "topic", topic.Name, maxCompactionLag, value)
			topic.Configs[maxCompactionLag] = value
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			return false, nil
		case !refusedByPolicy(err):
			return false, fmt.Errorf("set %s on topic %s: %w", maxCompactionLag, topic.Name, err)
		}
	}
	if !reported { // an older Redpanda takes the setting and ignores it
		topic, err = c.Describe(ctx, topic.Name)
		if err != nil {
			return false, err
		}
	}
	if topic.Configs[maxCompactionLag] == "" || topic.duration(maxCompactionLag) > compactWithin {
		c.log.Warn("the cluster will not compact a topic within a day, so removed payloads and secrets stay longer: add the setting to kafka.accept if that will do",
			"topic", topic.Name, maxCompactionLag, topic.Configs[maxCompactionLag])
	}
	return true, nil
}
