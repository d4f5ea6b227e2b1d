package kafka_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/kafka"
)

func TestOnALargerClusterOneReplicaOrAMinimumOfOneStopsTheStart(t *testing.T) {
	brokers, err := embedded.NewBroker(kfake.NumBrokers(3))
	harness.Must(t, err)
	defer brokers.Close()
	var cfg kafka.Config
	cfg.Defaults()
	cfg.Brokers = brokers.ListenAddrs()
	cluster := connect(t, cfg)
	events, attempts := cluster.LogSpec(cluster.Topics.Events(), 2), cluster.LogSpec(cluster.Topics.Attempts(), 2)
	events.Configs["min.insync.replicas"], attempts.Replicas = "1", 1
	for _, spec := range []kafka.TopicSpec{events, attempts} {
		_, err := cluster.Ensure(t.Context(), spec)
		harness.Must(t, err)
	}
	err = cluster.Migrate(t.Context(), nil)
	for _, want := range []string{"events has min.insync.replicas=1 and needs 2", "attempts has replication.factor=1 and needs 3"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the start gave %v, want %q", err, want)
		}
	}
	cfg.Accept = []string{"min.insync.replicas", "replication.factor"}
	harness.Must(t, connect(t, cfg).Migrate(t.Context(), nil))
}
