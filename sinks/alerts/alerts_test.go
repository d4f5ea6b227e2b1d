package alerts

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/hookline/hookline/internal/harness"
)

func start(t *testing.T, a *Alerts) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- a.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		harness.Must(t, <-done)
	})
	t.Cleanup(stop)
	return stop
}

func notices(r *harness.Recorder) string {
	var all []string
	for _, call := range r.Calls() {
		all = append(all, gjson.GetBytes(call.Body, "rule").Str+" "+gjson.GetBytes(call.Body, "status").Str)
	}
	return strings.Join(all, ", ")
}

func TestOneNoticeAcrossReplicasAndRestartsWhileClickHouseIsDown(t *testing.T) {
	t.Parallel()
	cluster := harness.Cluster(t, harness.Kafka(t), "app")
	var calls atomic.Int64
	pager := harness.NewRecorder(t, func(w http.ResponseWriter, _ harness.Call) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	replica := func(tuning string) *Alerts {
		return newAlerts(t, cluster, nowhere(t), webhookTo(pager)+"every: 100ms\nrules: {analytics_missing: {"+tuning+"}}")
	}
	const triedTwice = "analytics_missing firing, analytics_missing firing"
	stopFirst, stopSecond := start(t, replica("for: 0s")), start(t, replica("for: 0s"))
	harness.Eventually(t, "the notice", func() bool { return notices(pager) == triedTwice })
	contains(t, string(pager.Calls()[1].Body), "ClickHouse is down")
	stopFirst()
	stopSecond()

	third := replica("for: 0s")
	stopThird := start(t, third)
	harness.Eventually(t, "the next owner to see it", func() bool {
		return testutil.ToFloat64(third.metrics.firing.WithLabelValues("analytics_missing")) == 1 && testutil.ToFloat64(third.metrics.round) > 0
	})
	facts, err := cluster.Facts(t.Context())
	harness.Must(t, err)
	if firing, err := ListFiring(facts); err != nil || len(firing) != 1 {
		t.Errorf("firing: %v, %v", firing, err)
	}
	stopThird()

	start(t, replica("enabled: false"))
	harness.Eventually(t, "the alert to be dropped", func() bool {
		facts, err := cluster.Facts(t.Context())
		return err == nil && facts[controlAlert+gjson.GetBytes(pager.Calls()[0].Body, "id").Str] == nil
	})
	if got := notices(pager); got != triedTwice+", analytics_missing resolved" {
		t.Errorf("got %s", got)
	}
}

func TestKafkaBeingDownIsToldByOneReplica(t *testing.T) {
	t.Parallel()
	broker, pager := harness.PrivateKafka(t), harness.NewRecorder(t, nil)
	cfg := webhookTo(pager) + "every: 100ms\nrules: {kafka_down: {for: 0s}, analytics_missing: {for: 0s}, rule_failing: {enabled: false}}"
	for range 2 {
		start(t, newAlerts(t, harness.Cluster(t, broker.Config, "app"), nowhere(t), cfg))
	}
	const before = "analytics_missing firing"
	harness.Eventually(t, "a replica to be active", func() bool { return notices(pager) == before })
	broker.Stop()
	harness.Eventually(t, "the notice", func() bool { return strings.Contains(notices(pager), "kafka_down firing") })
	broker.Start()
	harness.Eventually(t, "its end", func() bool { return strings.Contains(notices(pager), "kafka_down resolved") })
	if got := notices(pager); strings.Count(got, "kafka_down") != 2 {
		t.Errorf("got %s", got)
	}
}

// So it is when too few replicas are left. One broker cannot show that, but it can refuse every record.
func TestKafkaIsDownWhenItAnswersAndStoresNothing(t *testing.T) {
	t.Parallel()
	cluster, pager := harness.Cluster(t, harness.Kafka(t), "app"), harness.NewRecorder(t, nil)
	a := newAlerts(t, cluster, nowhere(t), webhookTo(pager)+"every: 100ms\nrules: {kafka_down: {for: 0s}, analytics_missing: {enabled: false}}")
	start(t, a)
	harness.Eventually(t, "it to be active", a.active.Load)
	allow := func(bytes string) {
		_, err := cluster.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: &bytes}}, cluster.Topics.Control())
		harness.Must(t, err)
	}
	allow("1")
	harness.Eventually(t, "the notice", func() bool { return strings.Contains(notices(pager), "kafka_down firing") })
	allow("1000000")
	harness.Eventually(t, "its end", func() bool { return strings.Contains(notices(pager), "kafka_down resolved") })
}
