package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Faults lists what would stop [Cluster.Migrate], what it would warn of, and the topics that it would make. It changes nothing.
func (c *Cluster) Faults(ctx context.Context, processors []string) (faults []error, err error) {
	if copied, err := c.IsCopy(ctx); err != nil {
		return nil, err
	} else if copied {
		return []error{ErrCopied}, nil
	}
	var events Topic
	for _, spec := range c.Specs(c.cfg.Partitions, processors) {
		topic, err := c.Describe(ctx, spec.Name)
		if spec.Name == c.Topics.Events() {
			events = topic
		}
		var fault error
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			fault, err = fmt.Errorf("topic %s does not exist: check kafka.topic_prefix, or run `hookline migrate`", spec.Name), nil
		} else if err == nil {
			fault, err = c.topicFaults(ctx, topic, spec, events)
		}
		if fault != nil {
			faults = append(faults, fault)
		}
		if err != nil || events.Name == "" { // the other topics are checked against the events topic
			return faults, err
		}
	}
	return faults, nil
}

func (c *Cluster) topicFaults(ctx context.Context, topic Topic, spec TopicSpec, events Topic) (fault, err error) {
	spec, err = c.fitted(ctx, spec)
	if err != nil {
		return nil, err
	}
	return errors.Join(checkSettings(topic, spec, c.cfg.Accept), c.checkAgainstEvents(topic, events)), nil
}
