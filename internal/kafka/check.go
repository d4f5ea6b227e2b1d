package kafka

import (
	"errors"
	"fmt"
	"slices"
)

// The topic settings that hookline's guarantees depend on.
const (
	cleanupPolicy     = "cleanup.policy"
	retentionMS       = "retention.ms"
	retentionBytes    = "retention.bytes"
	minISR            = "min.insync.replicas"
	uncleanElection   = "unclean.leader.election.enable"
	maxMessageBytes   = "max.message.bytes"
	maxCompactionLag  = "max.compaction.lag.ms"
	replicationFactor = "replication.factor"
)

// acceptable are the settings that an operator may weaken with kafka.accept, trading safety for cost. The
// cleanup policy is not one of them, because a wrong one loses events even on a healthy cluster.
var acceptable = []string{replicationFactor, minISR, uncleanElection, retentionMS, retentionBytes, maxCompactionLag}

// checkSettings returns an error for each setting that is weaker than the spec asks, except the accepted ones.
func checkSettings(topic Topic, spec TopicSpec, accepted []string) error {
	var errs []error
	weak := func(name, has, needs, risk string) {
		if slices.Contains(accepted, name) {
			return
		}
		way := "change the topic"
		if slices.Contains(acceptable, name) {
			way += fmt.Sprintf(", or add %q to kafka.accept", name)
		}
		errs = append(errs, fmt.Errorf("topic %s has %s=%s and needs %s, or %s: %s", topic.Name, name, has, needs, risk, way))
	}
	config := func(name, risk string) { weak(name, topic.Configs[name], spec.Configs[name], risk) }
	wanted := Topic{Configs: spec.Configs}

	if topic.Replicas < spec.Replicas {
		weak(replicationFactor, fmt.Sprint(topic.Replicas), fmt.Sprint(spec.Replicas), "a lost broker loses events")
	}
	// Redpanda has no such setting: it acknowledges a write once a majority of the replicas have it.
	if _, reported := topic.Configs[minISR]; reported && topic.number(minISR) < wanted.number(minISR) {
		config(minISR, "an acknowledged event may be on one broker only")
	}
	if topic.Configs[uncleanElection] == "true" {
		config(uncleanElection, "a replica that lacks events can become the leader")
	}
	if topic.Configs[cleanupPolicy] != spec.Configs[cleanupPolicy] {
		config(cleanupPolicy, "Kafka removes records that are still needed")
	}
	if compactsLate(topic, spec) {
		config(maxCompactionLag, "Kafka keeps removed payloads and secrets with no limit")
	}
	if spec.Configs[cleanupPolicy] == "delete" {
		if topic.Retention() < wanted.Retention() {
			config(retentionMS, "records expire sooner than kafka.retention says")
		}
		if topic.number(retentionBytes) > 0 {
			config(retentionBytes, "a burst pushes out records that are not read yet")
		}
	}
	return errors.Join(errs...)
}
