package kafka_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// A broker that is upgraded begins to give its topics IDs.
func TestAnUpgradeOfTheBrokersIsNotTakenForAMirror(t *testing.T) {
	t.Parallel()
	start := func(clusterID string, hasIDs bool, from *schemas.Home) (home schemas.Home, eventsID string, err error) {
		opts := []kfake.Opt{kfake.ClusterID(clusterID)}
		if !hasIDs {
			opts = append(opts, kfake.MaxVersions(kversion.V2_7_0()))
		}
		_, cfg := managedBroker(t, nil, opts...)
		cluster := harness.Cluster(t, cfg)
		if from != nil {
			harness.Must(t, kafka.Put(t.Context(), cluster, schemas.ControlHome, *from))
			cluster = connect(t, cfg)
			if err := cluster.Migrate(t.Context(), nil); err != nil {
				return home, "", err
			}
		}
		facts, err := cluster.Facts(t.Context())
		harness.Must(t, err)
		home, _, err = kafka.Get[schemas.Home](facts, schemas.ControlHome)
		harness.Must(t, err)
		events, err := cluster.Describe(t.Context(), cluster.Topics.Events())
		return home, events.ID, err
	}
	home, before, err := start("east", false, nil)
	harness.Must(t, err)
	if _, after, err := start("east", true, &home); err != nil || after != before {
		t.Errorf("the ID in the stored positions was %s, and is %s: %v", before, after, err)
	}
	if _, _, err := start("west", true, &home); !errors.Is(err, kafka.ErrCopied) {
		t.Errorf("a start on another cluster gave %v", err)
	}
}

// A partition with no leader cannot list its offsets, and must not keep a process from using the others.
func TestAnOrdinaryStartAsksNothingOfTheEventsPartitions(t *testing.T) {
	t.Parallel()
	broker, cfg := managedBroker(t, nil)
	events := harness.Cluster(t, cfg, "ledger").Topics.Events()
	broker.ControlKey(int16(kmsg.ListOffsets), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		if request.(*kmsg.ListOffsetsRequest).Topics[0].Topic == events {
			t.Error("the start listed the offsets of the events topic")
		}
		return nil, nil, false
	})
	harness.Cluster(t, cfg, "ledger")
}
