package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// This data set has the records that the main story lacks: a growth, an accepted gap, snapshots and thin events.
const growthSet = dataSets + "/1-growth"

const growthConfig = `kafka: {brokers: ["${KAFKA}"], topic_prefix: "${PREFIX}", partitions: 1, retention: 36500d, session_timeout: 4s}
clickhouse: {url: "${CLICKHOUSE_URL}"}
ingress: {listen: "${INGRESS}", store_timeout: 1m}
sources:
  billing: {provider: stripe, secrets: ["${SOURCE_SECRET}"]}
  desk:
    provider: custom
    auth: {type: bearer}
    secrets: [desk-secret-of-the-data-set]
    id: json:event_id
    object: json:data.id
    version: time(json:data.updated_at)
    api: {key: "${API_KEY}", url: "${API_URL}", rate: 1000}
    reconcile:
      lists: [{url: "/tickets?since={since}", paging: none, type: ticket.snapshot, into: data}]
processors:
  app:
    start: earliest
    on_stale: deliver
    dedup_window: 36500d
    retry: {attempts: 1000, initial: 100ms, max: 200ms}
    http: {url: "${HANDLER}/app"}
`

func ticket(id string, day int) string {
	return fmt.Sprintf(`{"id": %q, "updated_at": "2024-01-%02dT00:00:00Z"}`, id, day)
}

func (s *installation) postTicket(id string, day int) {
	body := fmt.Sprintf(`{"event_id": "%s_%d", "data": %s}`, id, day, ticket(id, day))
	if status := s.post("desk", body, http.Header{"Authorization": {"Bearer desk-secret-of-the-data-set"}}); status != http.StatusOK {
		s.t.Fatalf("ticket %s got %d", id, status)
	}
}

func (s *installation) postThin(name string) {
	body := fmt.Sprintf(`{"id": "evt_%s", "object": "v2.core.event", "type": "v1.billing.meter.no_meter_found", "created": "2024-01-01T00:00:00.000Z",
		"related_object": {"id": "mtr_%[1]s", "type": "billing.meter", "url": "/v1/billing/meters/mtr_%[1]s"}}`, name)
	if status := s.post("billing", body, signedByStripe(body, sourceSecret, time.Now())); status != http.StatusOK {
		s.t.Fatalf("thin event %s got %d", name, status)
	}
}

func TestWriteTheGrowthDataSet(t *testing.T) {
	if *writeWith == "" {
		t.Skip("it needs -write-with: see schemas/README.md")
	}
	if host, _ := os.Hostname(); host != "localhost" {
		t.Fatal("the data would hold this machine's name: write it as schemas/README.md says")
	}
	broker := harness.Kafka(t)
	broker.TopicPrefix = writtenPrefix
	var fixed atomic.Bool
	s := newInstallation(t, broker, func(w http.ResponseWriter, call harness.Call) {
		if !fixed.Load() && strings.Contains(string(call.Body), "waiting") {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	var listed atomic.Pointer[string]
	desk := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, *listed.Load()) }))
	defer desk.Close()
	reconcile := func(tickets ...string) {
		listed.Store(new("[" + strings.Join(tickets, ",") + "]"))
		s.Run("reconcile", "desk", "--since", "2023-01-01")
	}
	s.Hookline, s.recording = *writeWith, true
	s.Env = append(s.Env, "API_URL="+desk.URL)
	s.Write("hookline.yaml", growthConfig)

	// A topic that is made again is the one loss that leaves every offset of the new topic in place.
	running := s.serve("ingress", "processors")
	s.postTicket("before_gap", 1)
	s.awaitCall("before_gap_1")
	harness.Must(t, running.Stop())
	cluster, err := kafka.Connect(broker, harness.Log(t))
	harness.Must(t, err)
	defer cluster.Close()
	_, err = cluster.Admin.DeleteTopic(t.Context(), cluster.Topics.Events())
	harness.Must(t, err)
	ingress, processors := s.serve("ingress"), s.Start("serve", "--roles", "processors", "--admin-listen", harness.FreeAddress(t))
	harness.Eventually(t, "the loss to be accepted", func() bool { return strings.Contains(s.Run("resume", "app", "--accept-loss"), "may go on") })
	for _, id := range grownTickets {
		s.postTicket(id, 2)
	}
	s.postThin("done")
	s.awaitCall("evt_done")
	s.Run("grow", "2", "--quiet", "3s", "--yes")
	harness.Must(t, ingress.Stop())
	ingress = s.serve("ingress")

	reconcile(ticket("listed", 3), ticket("waiting", 3))
	s.postThin("waiting")
	s.awaitStatus("app", "[lag_events,waiting]", "[0,2]")
	harness.Must(t, processors.Stop())
	// No sink runs, so the reconciler also writes the snapshot of a version that was handled.
	reconcile(ticket("unread", 4), ticket(grownTickets[0], 2))
	s.postThin("unread")
	harness.Must(t, ingress.Stop())

	harness.Must(t, os.Mkdir(growthSet, 0o755))
	save := func(name, text string) {
		harness.Must(t, os.WriteFile(filepath.Join(growthSet, name), []byte(text), 0o644))
	}
	save("hookline.yaml", growthConfig)
	save("topics.json", indented(t, saveTopics(t, broker)))
	fixed.Store(true)
	s.carryOnAfterGrowth()
	save("expected.json", indented(t, s.known))
}

// grownTickets are enough for the growth to have moved some of them.
var grownTickets = []string{"a", "b", "c", "d", "e", "f"}

func TestAGrowthAGapSnapshotsAndThinEventsOfTheReleaseStillOpen(t *testing.T) {
	t.Parallel()
	s := newInstallation(t, harness.Kafka(t), nil)
	harness.Must(t, os.CopyFS(s.Dir, os.DirFS(growthSet)))
	var topics []savedTopic
	harness.Must(t, json.Unmarshal([]byte(readFile(t, s.Folder, "topics.json")), &topics))
	restoreTopics(t, s.kafka, topics)
	harness.Must(t, json.Unmarshal([]byte(readFile(t, s.Folder, "expected.json")), &s.known))

	cluster := harness.Cluster(t, s.kafka)
	facts, err := cluster.Facts(t.Context())
	harness.Must(t, err)
	if growth := kafka.GrowthOf(facts); growth.From != 1 || growth.To != 2 || growth.Step != "" {
		t.Errorf("the growth is %+v", growth)
	}
	if gap, _, err := kafka.Get[schemas.Gap](facts, schemas.ControlGap+"app"); err != nil || gap.At.IsZero() || !slices.Equal(gap.Offsets, []int64{0}) {
		t.Errorf("the gap is %+v: %v", gap, err)
	}
	kinds := map[string]int{}
	for record, err := range cluster.Scan(t.Context(), cluster.Topics.Events()) {
		harness.Must(t, err)
		event, err := schemas.ParseEvent(record)
		harness.Must(t, err)
		kinds[fmt.Sprint("snapshot=", event.Snapshot, " thin=", event.Thin)]++
	}
	if kinds["snapshot=true thin=false"] != 4 || kinds["snapshot=false thin=true"] != 3 {
		t.Errorf("the events are %v", kinds)
	}
	s.carryOnAfterGrowth()
}

// carryOnAfterGrowth finishes the waiting and unread events, and sends the finished ones again.
func (s *installation) carryOnAfterGrowth() {
	before := len(s.handler.Calls())
	s.serve("ingress", "processors")
	s.postTicket("before_gap", 1)
	for _, id := range grownTickets {
		s.postTicket(id, 2)
	}
	s.postThin("done")
	s.postTicket("listed", 2) // older than its snapshot
	s.awaitCall("listed_2")
	s.awaitStatus("app", "[state,lag_events,waiting]", `["running",0,0]`)
	var objects, calls []string
	for _, call := range s.handler.Calls()[before:] {
		h := call.Header.Get
		objects = append(objects, h("Hookline-Object-Id"))
		calls = append(calls, fmt.Sprintf("%q", []string{call.EventID, h("Hookline-Event-Type"), h("Hookline-Origin"), h("Hookline-Stale"), h("Idempotency-Key"), string(call.Body)}))
	}
	slices.Sort(objects)
	if want := []string{"listed", "mtr_unread", "mtr_waiting", "unread", "waiting"}; !slices.Equal(objects, want) {
		s.t.Errorf("the calls were for %q, not %q", objects, want)
	}
	slices.Sort(calls)
	text, err := json.Marshal(calls)
	harness.Must(s.t, err)
	s.checkAgainstRelease("the calls", string(text))
}
