//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// compactDeadLetters waits until Kafka has left so many records that are not tombstones.
func compactDeadLetters(t *testing.T, cluster *kafka.Cluster, left int) {
	topic := cluster.Topics.DLQ()
	var quickly []kadm.AlterConfig
	for name, value := range map[string]string{"segment.ms": "500", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "500"} {
		quickly = append(quickly, kadm.AlterConfig{Op: kadm.SetConfig, Name: name, Value: &value})
	}
	altered, err := cluster.Admin.AlterTopicConfigs(t.Context(), quickly, topic)
	harness.Must(t, err)
	harness.Must(t, altered[0].Err)
	harness.Eventually(t, "compaction", func() bool {
		// Only a closed segment is compacted, and only a new record closes one. These keys reach every partition.
		var fillers []*kgo.Record
		for i := range 20 {
			fillers = append(fillers, &kgo.Record{Topic: topic, Key: fmt.Append(nil, "filler", i)})
		}
		harness.Must(t, cluster.Write(t.Context(), fillers...))
		records := 0
		for record, err := range cluster.Scan(t.Context(), topic) {
			harness.Must(t, err)
			if record.Value != nil {
				records++
			}
		}
		return records == left
	})
}

func TestTwoConsolesActAtOnceOnACompactedTopic(t *testing.T) {
	if !harness.Apache() {
		t.Skip("only Apache Kafka compacts")
	}
	first := newConsoleFixture(t).start()
	cluster := harness.Cluster(t, first.kafka)
	const died, seeded, removed = 4, 1200, 200
	first.receive("evt_ok", "invoice.created", "in_ok", "")
	for i := range died {
		first.receive(fmt.Sprint("evt_", i), "invoice.paid", fmt.Sprint("in_", i), "")
	}
	var records []*kgo.Record
	for i := range seeded {
		event := schemas.Event{ReceivedAt: time.Now(), Source: "billing", ID: fmt.Sprint("old_", i), Type: "invoice.sent", Origin: schemas.OriginWebhook}
		letter := schemas.DeadLetter{ID: "dl_" + event.ID, Processor: "app", Status: schemas.DeadLetterOpen, At: event.ReceivedAt, Error: "no such plan", Event: event}
		records = append(records, letter.Record(cluster.Topics.DLQ()))
	}
	harness.Must(t, cluster.Write(t.Context(), records...))
	groups := first.await("/api/dead-letters", "groups.#.count", fmt.Sprintf("[%d,%d]", seeded, died))
	group := func(i int) string {
		return fmt.Sprintf(`{"group":%s,"through":%s}`, gjson.Get(groups, fmt.Sprint("groups.", i, ".key")).Raw, gjson.Get(groups, "last").Raw)
	}
	first.act("/api/dead-letters/discard", group(0), seeded)
	var tombstones []*kgo.Record
	for _, record := range records[:removed] {
		tombstones = append(tombstones, &kgo.Record{Topic: record.Topic, Key: record.Key})
	}
	harness.Must(t, cluster.Write(t.Context(), tombstones...))
	compactDeadLetters(t, cluster, died+seeded-removed)

	// The first replica has read every record, and the second reads only what compaction left.
	second := (&consoleFixture{pipeline: first.pipeline}).start("console")
	agree := func(open, replayed int) {
		t.Helper()
		for _, d := range []*consoleFixture{first, second} {
			for status, count := range map[string]int{"open": open, "replayed": replayed, "discarded": seeded - removed} {
				d.await("/api/dead-letters?status="+status, "count", fmt.Sprint(count))
			}
			d.await("/api/status", "now.open_dead_letters", fmt.Sprint(open))
		}
		if got := gjson.Get(first.Run("status", "--json"), "0.open_dead_letters").Int(); int(got) != open {
			t.Errorf("status counts %d open letters, not %d", got, open)
		}
	}
	atOnce := func(path, body string) {
		var requests sync.WaitGroup
		for token, d := range map[string]*consoleFixture{onCallToken: first, adminToken: second} {
			requests.Go(func() {
				if status, answer := d.call(token, http.MethodPost, path, body); status != http.StatusOK {
					t.Errorf("%s: got %d %s", path, status, answer)
				}
			})
		}
		requests.Wait()
	}
	agree(died, 0)

	atOnce("/api/processors/app/pause", `{"reason":"a deploy"}`)
	paused := second.await("/api/status", "processors.0.later_pauses.#", "1")
	by := []string{gjson.Get(paused, "processors.0.pause.by").Str, gjson.Get(paused, "processors.0.later_pauses.0.by").Str}
	if !slices.Contains(by, "admin") || !slices.Contains(by, "on-call") {
		t.Errorf("it is paused by %v", by)
	}
	first.fixed.Store(true)
	first.await("/api/event?id=evt_ok", "attempts.#.outcome", `["succeeded"]`)
	atOnce("/api/dead-letters/replay", group(1))
	atOnce("/api/event/replay", `{"id":"evt_ok","processor":"app","request_id":"one"}`)
	atOnce("/api/processors/app/resume", `{"pauses":2}`)
	first.await("/api/status", "processors.0.[state,lag_events,waiting]", `["running",0,0]`)
	for i := range died {
		const attempts = 3
		if calls := len(first.handler.For(fmt.Sprint("evt_", i))); calls != attempts+1 {
			t.Errorf("evt_%d had %d calls", i, calls)
		}
	}
	if calls := len(first.handler.For("evt_ok")); calls != 2 {
		t.Errorf("evt_ok had %d calls", calls)
	}
	compactDeadLetters(t, cluster, died+seeded-removed)
	agree(0, died)

	b := newBrowser(t)
	b.signIn(second, onCallToken)
	b.click("nav a", "Dead letters", 1)
	b.shows("No open dead letters")
	b.click(".tabs a", "Discarded", 1)
	b.shows("no such plan", "Replay 1,000")
}
