//go:build full

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/harness/fakeotlp"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/worker"
	"github.com/hookline/hookline/schemas"
)

// startCollector runs the OpenTelemetry Collector, which passes what it receives on to a receiver.
func startCollector(t *testing.T, to *fakeotlp.Receiver) (endpoint string) {
	folder, address := harness.NewFolder(t), harness.FreeAddress(t)
	program := filepath.Join(folder.Dir, "collector")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-C", "testdata/collector", "-buildvcs=false", "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("build the collector: %v\n%s", err, output)
	}
	folder.Write("collector.yaml", fmt.Sprintf(`receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
exporters: {otlp_http: {endpoint: %q, compression: none, sending_queue: {enabled: false}}}
service: {pipelines: {traces: {receivers: [otlp], exporters: [otlp_http]}}}
`, address, to.URL))
	running := folder.StartProgram(program, "--config", "collector.yaml")
	harness.Eventually(t, "the collector to listen", func() bool {
		if running.Exited() {
			t.Fatal("the collector ended")
		}
		response, err := http.Get("http://" + address)
		return err == nil && response.Body.Close() == nil
	})
	return "http://" + address
}

func TestTracingThroughARealCollectorAndIntoTheTables(t *testing.T) {
	t.Parallel()
	receiver := fakeotlp.New(t)
	p, running, traceID := checkOneTrace(t, startCollector(t, receiver), receiver)
	p.serve("sink")
	awaitRows(t, p.Folder, "SELECT attempt, trace_id FROM attempts ORDER BY attempt", "1 "+traceID, "2 "+traceID)
	wantOutput(t, p.Run("events", "show", "evt_1"), traceID)
	report, _ := p.Try("doctor") // other checks may fail
	wantOutput(t, report, "/v1/traces takes spans")

	p.reloadWith("tracing: {", "tracing: {sample_ratio: 0, ", running)
	p.storeAsSampled("evt_2")
	awaitRows(t, p.Folder, "SELECT count(), max(trace_id) = '' FROM attempts WHERE event_id = 'evt_2'", "2 1")
	if err := running.Stop(); err != nil {
		t.Fatal(err)
	}
	if got := p.awaitCall("evt_2").Header.Get("Traceparent"); !strings.HasSuffix(got, "0") || receiver.Holds("evt_2") {
		t.Errorf("a sender forced sampling: the app got %q", got)
	}
}

func TestTracingOutlastsTheSpoolAndADeadLettersReplay(t *testing.T) {
	t.Parallel()
	collector, broker := fakeotlp.New(t), harness.PrivateKafka(t)
	broker.Stop()
	p := newPipeline(t, broker.Config, func(w http.ResponseWriter, call harness.Call) {
		if call.Header.Get("Hookline-Origin") != "replay" {
			w.Header().Set("Hookline-Retry", "never")
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	p.trace("endpoint: " + collector.URL)
	p.set("ingress", "spool_dir: spool")
	p.giveUpOnKafkaSoon()
	p.serve("ingress")
	p.store("evt_1", "cus_1")
	send := collector.Await("", "hookline.spooled", "true")
	broker.Start()
	p.serve("processors")
	wantChild(t, collector.Await("settle app", "hookline.outcome", "dead", "error.type", "permanent"), send)
	p.Run("dlq", "replay", "--all", "--yes")
	replay := collector.Await("process app", "hookline.event.origin", "replay")
	wantChild(t, replay, send)
	if !slices.Equal(replay.Links, []string{send.ID}) {
		t.Errorf("the replay links to %v", replay.Links)
	}
}

func TestTracingReachesEveryKindOfHandlerFromTheQuarantine(t *testing.T) {
	t.Parallel()
	collector, broker, database := fakeotlp.New(t), harness.Kafka(t), harness.PrivatePostgres(t)
	database.Exec("CREATE TABLE seen (email int)")
	clean := broker.TopicPrefix + "-clean"
	p := newPipeline(t, broker, nil,
		`copy: {on_stale: deliver, kafka: {topic: `+clean+`}}`,
		`code: {on_stale: deliver, go: {}}`,
		`rows: {on_stale: deliver, postgres: {url: "`+database.URL+`", sql: "INSERT INTO seen VALUES ($1::text::int)", args: ["{{ event.payload.data.object.email }}"]}}`)
	p.trace("endpoint: " + collector.URL)
	p.replace(`[whsec_retired, "${SOURCE_SECRET}"]`, "[whsec_mistyped]")
	ingress := p.serve("ingress")
	const events = 3
	for n := range events {
		if status := p.send(fmt.Sprint("evt_", n), "cus_1"); status != http.StatusUnauthorized {
			t.Fatalf("got %d", status)
		}
	}
	p.reloadWith("[whsec_mistyped]", `["${SOURCE_SECRET}"]`, ingress)
	p.serve("processors")

	request := collector.Await("POST /webhooks/billing", "http.response.status_code", "401")
	attemptOf := func(processor string) fakeotlp.Span {
		span := collector.Await("process "+processor, messageID, "evt_0")
		wantChild(t, span, request)
		return span
	}
	wantChild(t, collector.Await("postgresql", "db.response.status_code", "22P02"), attemptOf("rows"))

	send := collector.Await("send " + clean)
	wantChild(t, send, attemptOf("copy"))
	reader, err := kgo.NewClient(kgo.SeedBrokers(broker.Brokers...), kgo.ConsumeTopics(clean))
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	ctx, stop := context.WithTimeout(t.Context(), harness.Patience)
	defer stop()
	headers := slices.DeleteFunc(reader.PollRecords(ctx, 1).Records()[0].Headers, func(h kgo.RecordHeader) bool { return h.Key != "traceparent" })
	if len(headers) != 1 || !strings.HasPrefix(string(headers[0].Value), traceParentOf(send)) {
		t.Errorf("the clean topic has %s from %+v", headers, send)
	}

	seen, stopped := make(chan trace.SpanContext, events), make(chan error)
	handler := processors.HandlerFunc(func(ctx context.Context, _ processors.Event) error {
		seen <- trace.SpanContextFromContext(ctx)
		return nil
	})
	go func() {
		options := worker.Options{Config: filepath.Join(p.Dir, "hookline.yaml"), DataDir: t.TempDir(), Log: harness.Log(t)}
		stopped <- worker.Run(ctx, worker.Handlers{"code": handler}, options)
	}()
	harness.Eventually(t, "the worker's calls", func() bool { return len(seen) == events })
	stop()
	if err := <-stopped; err != nil {
		t.Fatal(err)
	}
	if got, want := <-seen, attemptOf("code"); got.SpanID().String() != want.ID {
		t.Errorf("the Go handler got the span %s, and not %+v", got.SpanID(), want)
	}
	if collector.Holds(private) {
		t.Error("a span holds the payload")
	}
}

func TestTracingLinksABatchToEventsThatWereStoredWithoutATrace(t *testing.T) {
	t.Parallel()
	collector, warehouse := fakeotlp.New(t), harness.NewRecorder(t, nil)
	p := newPipeline(t, harness.Kafka(t), nil, `warehouse: {on_stale: deliver, http: {url: "`+warehouse.URL+`", batch: {size: 10}}}`)
	p.serve("ingress")
	p.store("evt_0", "cus_1")
	p.store("evt_1", "cus_1")
	p.Env = append(p.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_BSP_SCHEDULE_DELAY=20")
	p.serve("processors")
	batch := collector.Await("process warehouse", "messaging.batch.message_count", "2")
	for _, id := range []string{"evt_0", "evt_1"} {
		start, attempt := collector.Await("receive warehouse", messageID, id), collector.Await("process warehouse", messageID, id)
		wantChild(t, attempt, start)
		if !slices.Contains(batch.Links, start.ID) || !slices.Contains(attempt.Links, batch.ID) {
			t.Errorf("%+v\nand %+v do not link to one another", batch, attempt)
		}
	}
	if got := warehouse.Calls()[0].Header.Get("Traceparent"); !strings.Contains(got, batch.TraceID) {
		t.Errorf("the batch has the traceparent %q", got)
	}
}

func TestTracingStartsAtTheReconcilerForARecoveredEvent(t *testing.T) {
	p, stripe := withStripe(t, "reconcile: {every: 1s, lag: 1s}", "${API_KEY}", "app: {on_stale: deliver, http: {url: HANDLER}}")
	collector := fakeotlp.New(t)
	p.trace("endpoint: " + collector.URL)
	p.serve("ingress", "processors", "sink", "reconciler")
	p.deliver(invoicePaid("had", time.Now()))
	stripe.Add(invoicePaid("missed", time.Now().Add(time.Second)))
	send := collector.Await("send "+p.kafka.TopicPrefix+".events", "hookline.event.origin", "reconciled")
	wantChild(t, collector.Await("process app", messageID, "evt_missed"), send)
}

func TestTracingNamesAnErasedEventByItsPseudonym(t *testing.T) {
	t.Parallel()
	collector, broker := fakeotlp.New(t), harness.Kafka(t)
	p := newPipeline(t, broker, nil)
	p.trace("endpoint: " + collector.URL)
	p.serve("ingress")
	p.store("evt_jenny", "cus_1")
	p.store("evt_other", "cus_2")
	hashes, err := erasure.HashValues("salt", []string{"evt_jenny"})
	if err != nil {
		t.Fatal(err)
	}
	// The processor existed at the erasure, so it still finishes the event.
	erased := schemas.Erasure{ID: "er_1", At: time.Now(), Salt: "salt", Processors: map[string]time.Time{"app": time.Now()}}
	for _, hash := range hashes {
		erased.Values = append(erased.Values, hash[:]...)
	}
	value, _ := json.Marshal(erased)
	cluster := harness.Cluster(t, broker, "app")
	if err := cluster.Write(t.Context(), &kgo.Record{Topic: cluster.Topics.Erasures(), Key: []byte(schemas.ErasureKey + "er_1/1"), Value: value}); err != nil {
		t.Fatal(err)
	}
	p.serve("processors")
	harness.Eventually(t, "both requests and attempts", func() bool {
		return len(collector.Spans("POST /webhooks/billing")) == 2 && len(collector.Spans("process app")) == 2
	})
	if collector.Holds("jenny") || !collector.Holds("evt_other") {
		t.Errorf("the spans are %+v", collector.Spans(""))
	}
}

func TestTracingShowsOnTheEventsPage(t *testing.T) {
	d, collector := newConsoleFixture(t), fakeotlp.New(t)
	d.trace("endpoint: " + collector.URL)
	d.start().store("evt_1", "cus_1")
	traceID := collector.Await("process app").TraceID
	d.await("/api/event?id=evt_1", "attempts.0.trace_id", `"`+traceID+`"`)
	b := newBrowser(t)
	b.signIn(d, adminToken)
	b.shows("Overview")
	b.do(chromedp.Navigate(d.admin + "/#/event?id=evt_1"))
	b.shows("Trace", traceID)
}

func TestTracingIsSetByTheChartsValues(t *testing.T) {
	t.Parallel()
	collector := fakeotlp.New(t)
	p := newPods(t, "roles.ingress.shutdownDelaySeconds=0", "config.tracing.endpoint="+collector.URL, "config.tracing.sample_ratio=1.0")
	ingress, _ := p.start("ingress", "ingress", p.ingress)
	p.store("evt_1", "cus_1")
	if err := ingress.Stop(); err != nil {
		t.Fatal(err)
	}
	if spans := collector.Spans("POST /webhooks/billing", "hookline.roles", "ingress"); len(spans) != 1 {
		t.Errorf("the pod exported %+v before it ended", spans)
	}
}
