package doctor

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/processors/engine"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/alerts"
	"github.com/hookline/hookline/sinks/clickhouse"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestFaultsThatKafkaShowsAreNamed(t *testing.T) {
	broker := harness.PrivateKafka(t)
	cluster := harness.Cluster(t, broker.Config, "app")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := clickhouse.Open(clickhouse.Config{URL: setting.Secret("clickhouse://" + harness.FreeAddress(t) + "/hookline")})
	must(err)
	defer db.Close()
	patient := Patient{Cluster: cluster, DB: db, Processors: map[string]engine.Config{"app": {}, "new": {}}, Ingress: "http://" + harness.FreeAddress(t)}
	reports := func(group string, status schemas.PartitionStatus) {
		t.Helper()
		var offsets kadm.Offsets
		status.At = time.Now()
		offsets.Add(kadm.Offset{Topic: cluster.Topics.Events(), LeaderEpoch: -1, Metadata: status.Metadata()})
		harness.Eventually(t, "the commit", func() bool { return cluster.Admin.CommitAllOffsets(t.Context(), group, offsets) == nil })
	}
	sink := cluster.Topics.JobGroup(schemas.SinkJob)

	reports(sink, schemas.PartitionStatus{Stopped: "the disk is full"})
	wantPrinted(t, Examine(t.Context(), patient), "FAIL +sink .*the disk is full", `FAIL +topics .*state.new does not exist.*migrate`)

	delete(patient.Processors, "new")
	reports(sink, schemas.PartitionStatus{OldestWaiting: time.Now().Add(-10 * time.Minute)})
	reports(cluster.Topics.ProcessorGroup("app"), schemas.PartitionStatus{Stopped: "a record is of a newer format"})
	must(kafka.Put(t.Context(), cluster, "alert/1", alerts.Alert{ID: "1", Rule: "lag", Status: alerts.Firing, Severity: "warning", Summary: "app is behind", StartedAt: time.Now()}))
	wantPrinted(t, Examine(t.Context(), patient), "WARN +sink +10m.* behind", "WARN +alerts +lag began .*app is behind",
		"FAIL +processors +processor app runs in no process", "FAIL +processors +processor app has stopped .*newer format")

	_, err = cluster.Admin.CreatePartitions(t.Context(), 1, cluster.Topics.Events())
	must(err)
	harness.Eventually(t, "the changed partition count to be a fault", func() bool {
		findings, _ := (&exam{Patient: patient}).topics(t.Context())
		return len(findings) > 0 && findings[0].Level == Fail && strings.Contains(findings[0].Saw, "partitions")
	})

	broker.Stop()
	wantPrinted(t, Examine(t.Context(), patient), "FAIL +kafka .*"+broker.Config.Brokers[0], "skip +topics +needs kafka")
}
