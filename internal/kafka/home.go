package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hookline/hookline/schemas"
)

// ErrCopied stops a start on topics that were copied from another cluster. The offsets in their records point
// to other events here, and a checkpoint may have been copied in part.
var ErrCopied = errors.New("these topics are a copy of another cluster's, so events would be skipped or counted twice: " +
	"stop the mirror and run `hookline recover`, as docs/guides/losing-a-cluster.md says")

// IsCopy reports whether the topics were copied from another cluster, and have not been recovered yet.
func (c *Cluster) IsCopy(ctx context.Context) (bool, error) {
	control, err := c.Describe(ctx, c.Topics.Control())
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return c.hasEventsWithoutControl(ctx)
	} else if err != nil {
		return false, err
	}
	facts, err := c.Facts(ctx)
	if err != nil {
		return false, err
	}
	home, known, err := Get[schemas.Home](facts, schemas.ControlHome)
	return known && home.ControlTopicID != control.uniqueID && home.ControlTopicID != control.clusterID, err
}

// hasEventsWithoutControl looks for the control topic last, because another process may be making the topics.
// That one writes no event before it has a control topic.
func (c *Cluster) hasEventsWithoutControl(ctx context.Context) (bool, error) {
	hasEvents, err := c.hasEvents(ctx)
	if err != nil || !hasEvents {
		return false, err
	}
	_, err = c.Describe(ctx, c.Topics.Control())
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return true, nil
	}
	return false, err
}

func (c *Cluster) hasEvents(ctx context.Context) (bool, error) {
	if _, err := c.Describe(ctx, c.Topics.Events()); errors.Is(err, kerr.UnknownTopicOrPartition) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	ends, err := c.Ends(ctx, c.Topics.Events())
	return slices.ContainsFunc(ends, func(end int64) bool { return end > 0 }), err
}

// noteHome records which control topic this is, at the first start on it.
func (c *Cluster) noteHome(ctx context.Context, facts Facts) error {
	home, known, err := Get[schemas.Home](facts, schemas.ControlHome)
	if err != nil {
		return err
	}
	if !known {
		if err := c.checkCompression(ctx); err != nil {
			return err
		}
		control, err := c.Describe(ctx, c.Topics.Control())
		if err != nil {
			return err
		}
		_, recovered := facts[schemas.ControlRecovery]
		home = schemas.Home{ControlTopicID: control.uniqueID, EmptyTopicIDs: control.lacksID && len(facts) > 0 && !recovered}
		// A process that may not write yet can still spool.
		if err := Put(ctx, c, schemas.ControlHome, home); err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) && !errors.Is(err, kerr.ClusterAuthorizationFailed) {
			return err
		}
	}
	c.home.Store(&home)
	return nil
}

// Recovery returns the cluster's latest recovery, or the zero value. It asks only once, because every process is
// stopped for a recovery.
func (c *Cluster) Recovery(ctx context.Context) (schemas.Recovery, error) {
	if known := c.recovery.Load(); known != nil {
		return *known, nil
	}
	facts, err := c.Facts(ctx)
	if err != nil {
		return schemas.Recovery{}, err
	}
	recovery, _, err := Get[schemas.Recovery](facts, schemas.ControlRecovery)
	if err == nil {
		c.recovery.Store(&recovery)
	}
	return recovery, err
}

// identify gives a topic its ID. Some brokers give topics none, and the cluster's ID then tells the topic from
// another cluster's. That stays so if the brokers are upgraded to give IDs, or every topic would seem new.
func (c *Cluster) identify(topic *Topic, id kadm.TopicID, clusterID *string) {
	topic.ID, topic.uniqueID, topic.lacksID = id.String(), id.String(), id == kadm.TopicID{}
	topic.clusterID = kadm.TopicID{}.String()
	if clusterID != nil {
		topic.clusterID = "cluster-" + *clusterID
	}
	home := c.home.Load()
	if topic.lacksID || home != nil && home.ControlTopicID == topic.clusterID {
		topic.ID, topic.uniqueID = topic.clusterID, topic.clusterID
	}
	if home != nil && home.EmptyTopicIDs {
		topic.ID = kadm.TopicID{}.String()
	}
}
