//go:build full

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/kafka"
)

const lostClusterConfig = `kafka: {brokers: ["${KAFKA}"], topic_prefix: "${PREFIX}", partitions: 3, session_timeout: 4s}
clickhouse: {url: "${CLICKHOUSE_URL}"}
ingress: {listen: "${INGRESS}", spool_dir: spool}
alerts: {every: 500ms}
sources:
  billing:
    provider: stripe
    secrets: ["${SOURCE_SECRET}"]
    api: {key: "${API_KEY}", url: "${API_URL}", rate: 1000}
    reconcile: {every: 1s, lag: 1s}
processors:
  app:
    on_stale: deliver
    retry: {initial: 100ms, max: 200ms}
    http: {url: "${HANDLER}/app"}
`

// lostCluster is an installation that has lost its Kafka, and still has ClickHouse, its local state and its spool.
type lostCluster struct {
	*installation
	old   kafka.Config
	fixed atomic.Bool
	// callsBefore is how many calls the handler had got at the loss.
	callsBefore int
}

// loseCluster leaves an event in each state that one can be in. The replacement is another broker with no topics.
func loseCluster(t *testing.T) *lostCluster {
	l := &lostCluster{old: harness.Kafka(t)}
	l.installation = newInstallation(t, l.old, func(w http.ResponseWriter, call harness.Call) {
		switch {
		case l.fixed.Load():
		case call.EventID == "evt_waiting":
			w.WriteHeader(http.StatusServiceUnavailable)
		case call.EventID == "evt_dead", call.EventID == "evt_discarded":
			w.Header().Set("Hookline-Retry", "never")
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
	})
	l.Write("hookline.yaml", lostClusterConfig)
	ingress, processors, sink := l.serve("ingress"), l.serve("processors"), l.serve("sink")
	l.happen("done_1", "done_2", "done_3", "done_4", "dead", "discarded", "waiting")
	l.awaitStatus("app", "open_dead_letters", "2")
	l.Run("dlq", "discard", "evt_discarded", "--yes")
	awaitRows(t, l.Folder, "SELECT countIf(outcome = 'succeeded'), uniqExact(event_id) FROM attempts", "4 7")
	awaitRows(t, l.Folder, "SELECT status FROM dead_letters ORDER BY 1", "discarded", "open")
	harness.Must(t, processors.Stop())
	l.happen("unread")
	awaitRows(t, l.Folder, "SELECT count() FROM events", "8")
	l.Run("reconcile", "billing")
	harness.Must(t, sink.Stop())

	// ClickHouse never hears of this one, or of the outcome of the last.
	processors = l.serve("processors")
	l.happen("unrecorded")
	l.awaitStatus("app", "[lag_events,waiting]", "[0,1]")
	l.awaitCall("evt_unrecorded")
	harness.Must(t, processors.Stop())
	l.happen("last")
	harness.Must(t, ingress.Stop())

	l.Env = append(l.Env, "KAFKA="+harness.FreeAddress(t))
	ingress = l.serve("ingress")
	l.deliver(invoicePaid("spooled", time.Now()))
	ingress.Kill()
	l.stripe.Add(invoicePaid("never_sent", time.Now()))

	l.kafka = harness.PrivateKafka(t).Config
	l.kafka.TopicPrefix = l.old.TopicPrefix
	l.Env = append(l.Env, "KAFKA="+l.kafka.Brokers[0])
	l.callsBefore = len(l.handler.Calls())
	l.fixed.Store(true)
	return l
}

// happen makes events at the provider, and delivers them.
func (l *lostCluster) happen(ids ...string) {
	for _, id := range ids {
		event := invoicePaid(id, time.Now())
		l.stripe.Add(event)
		l.deliver(event)
	}
}

// mirror copies the topics as MirrorMaker does: to other offsets, and with no transactions. It leaves out the
// records for which lags is true.
func (l *lostCluster) mirror(lags func(topic string, record savedRecord) bool) {
	client := brokerClient(l.t, l.kafka, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1))
	for _, topic := range saveTopics(l.t, l.old) {
		name := l.kafka.TopicPrefix + "." + topic.Name
		_, err := kadm.NewClient(client).CreateTopic(l.t.Context(), int32(len(topic.Partitions)), 1, topic.Configs, name)
		harness.Must(l.t, err)
		var copies []*kgo.Record
		for partition, records := range topic.Partitions {
			for _, record := range records {
				if record.Marker == "" && !lags(topic.Name, record) {
					copies = append(copies, &kgo.Record{
						Topic: name, Partition: int32(partition), Timestamp: time.UnixMilli(record.Timestamp), Key: record.Key, Value: record.Value, Headers: record.Headers,
					})
				}
			}
		}
		harness.Must(l.t, client.ProduceSync(l.t.Context(), copies...).FirstErr())
	}
}

// wantCalls starts every role, and checks that the handler gets these events once each and no others.
func (l *lostCluster) wantCalls(ids ...string) {
	l.serve("ingress", "processors", "sink", "reconciler", "alerts")
	want := map[string]int{}
	for _, id := range ids {
		l.awaitCall("evt_" + id)
		want["evt_"+id] = 1
	}
	awaitRows(l.t, l.Folder, "SELECT count() > 0 FROM reconcile_runs WHERE actor = '' AND error = '' AND recovered > 0", "1")
	l.deliver(invoicePaid("done_1", time.Now())) // the provider's retry
	awaitRows(l.t, l.Folder, "SELECT count() > 0 FROM events WHERE event_id = 'evt_last' AND origin = 'reconciled'", "1")
	l.awaitStatus("app", "[state,lag_events,waiting]", `["running",0,0]`)
	got := map[string]int{}
	for _, call := range l.handler.Calls()[l.callsBefore:] {
		got[call.EventID]++
		if first := l.handler.For(call.EventID)[0]; first.Header.Get("Idempotency-Key") != call.Header.Get("Idempotency-Key") {
			l.t.Errorf("%s has a new idempotency key", call.EventID)
		}
	}
	if !maps.Equal(got, want) {
		l.t.Errorf("the calls were\n%v, not\n%v", got, want)
	}
	awaitRows(l.t, l.Folder, "SELECT kind, count() FROM sink_gaps GROUP BY kind", "replaced 6")
	awaitRows(l.t, l.Folder, "SELECT count() FROM changes WHERE kind = 'alert_firing' AND detail LIKE 'analytics_gap%'", "1")
	awaitRows(l.t, l.Folder, "SELECT count() - uniqExact(delivery_id, event_id) FROM events", "0")
	awaitRows(l.t, l.Folder, "SELECT count() - uniqExact(event_id) FROM attempts WHERE outcome = 'succeeded'", "0")
	awaitRows(l.t, l.Folder, "SELECT count() FROM changes WHERE kind = 'recover'", "1")
}

// unfinishedQuery is the guide's query for the events that a processor has not finished.
func unfinishedQuery(t *testing.T) string {
	guide, err := os.ReadFile("../docs/guides/losing-a-cluster.md")
	harness.Must(t, err)
	query := regexp.MustCompile("(?s)```sql\n(.*?)```").FindSubmatch(guide)[1]
	return fmt.Sprintf("SELECT event_id FROM (%s) ORDER BY 1", query)
}

func TestAnEmptyClusterTakesThePlaceOfALostOne(t *testing.T) {
	t.Parallel()
	l := loseCluster(t)
	awaitRows(t, l.Folder, unfinishedQuery(t), "evt_unread", "evt_waiting")

	// Processes that come up by themselves do no harm, and the sink says what to run.
	early := l.serve("processors", "sink")
	awaitRows(t, l.Folder, "SELECT count() FROM sink_gaps WHERE error LIKE '%hookline recover%'", "6")
	if _, err := l.Try("recover", "--yes"); err == nil || !strings.Contains(err.Error(), "stop every hookline process") {
		t.Fatalf("a recovery beside running roles gave %v", err)
	}
	harness.Must(t, early.Stop())

	wantOutput(t, l.Run("recover", "--dry-run"), "tried and not finished 2 events")
	wantOutput(t, l.Run("recover", "--yes"), "Processor app knows 5 finished events")
	l.wantCalls("dead", "waiting", "unread", "unrecorded", "last", "spooled", "never_sent")
	awaitRows(t, l.Folder, "SELECT event_id, status FROM dead_letters", "evt_discarded discarded")
	awaitRows(t, l.Folder, "SELECT count() FROM ("+unfinishedQuery(t)+")", "0")
}

func TestAMirrorTakesThePlaceOfALostCluster(t *testing.T) {
	t.Parallel()
	l := loseCluster(t)
	// The state has the waiting event's ID and not the event, and the events topic lacks its end.
	l.mirror(func(topic string, record savedRecord) bool {
		return topic == "state.app" && slices.Contains([]byte("ep"), record.Key[0]) || topic == "events" && strings.Contains(string(record.Value), "evt_last")
	})
	if _, err := l.Try("serve", "--admin-listen", harness.FreeAddress(t)); err == nil || !strings.Contains(err.Error(), "hookline recover") {
		t.Fatalf("a start on the copy gave %v", err)
	}
	l.tables.restore("INSERT INTO sink_batches (stream, number, starts, ends) SETTINGS async_insert = 0 VALUES ('" + l.old.TopicPrefix + ".events/lost', 1, [0], [5])")
	wantOutput(t, l.Run("recover", "--yes"), "The topics are a mirror's copy")
	awaitRows(t, l.Folder, "SELECT count() FROM sink_batches FINAL WHERE starts != ends", "0")
	l.wantCalls("waiting", "unread", "unrecorded", "last", "spooled", "never_sent")

	awaitRows(t, l.Folder, "SELECT event_id, status FROM dead_letters ORDER BY 1", "evt_dead open", "evt_discarded discarded")
	l.Run("dlq", "replay", "evt_dead", "--yes")
	awaitRows(t, l.Folder, "SELECT status FROM dead_letters WHERE event_id = 'evt_dead'", "replayed")
}
