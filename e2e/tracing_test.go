package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/harness/fakeotlp"
)

const (
	sendersSpan   = "00f067aa0ba902b7"
	sendersParent = "00-4bf92f3577b34da6a3ce929d0e0e4736-" + sendersSpan + "-01"
	messageID     = "messaging.message.id"
)

// trace adds a tracing section with these keys. Spans are exported at once.
func (p *pipeline) trace(keys string) {
	p.Env = append(p.Env, "OTEL_BSP_SCHEDULE_DELAY=20")
	p.replace("\nsources:", "\ntracing: {"+keys+"}\nsources:")
}

// storeAsSampled sends an event whose sender says that its trace is sampled.
func (p *pipeline) storeAsSampled(id string) {
	p.t.Helper()
	body := stripeEvent(id, "cus_private")
	header := signedByStripe(body, sourceSecret, time.Now())
	header.Set("Traceparent", sendersParent)
	if status := p.post("billing?key=query-secret", body, header); status != http.StatusOK {
		p.t.Fatalf("event %s got %d", id, status)
	}
}

func traceParentOf(span fakeotlp.Span) string { return "00-" + span.TraceID + "-" + span.ID + "-0" }

func wantChild(t *testing.T, child, parent fakeotlp.Span) {
	t.Helper()
	if child.TraceID != parent.TraceID || child.ParentID != parent.ID {
		t.Errorf("%+v\nis no child of %+v", child, parent)
	}
}

func failFirstAttempt(w http.ResponseWriter, call harness.Call) {
	if call.Header.Get("Hookline-Attempt") == "1" {
		http.Error(w, string(call.Body), http.StatusInternalServerError)
	}
}

// checkOneTrace follows an event whose first attempt fails. Its spans go to endpoint, and end up in collector.
func checkOneTrace(t *testing.T, endpoint string, collector *fakeotlp.Receiver) (p *pipeline, running *harness.Running, traceID string) {
	p = newPipeline(t, harness.Kafka(t), failFirstAttempt)
	p.trace("endpoint: " + endpoint)
	p.replace(p.handler.URL, p.handler.URL+"/path-secret/{{ event.payload.data.object.email }}?key=query-secret")
	running = p.serve("ingress", "processors")
	p.storeAsSampled("evt_1")

	request := collector.Await("POST /webhooks/billing", "http.response.status_code", "200", "service.name", "hookline")
	if request.ParentID != "" || strings.Contains(sendersParent, request.TraceID) || !slices.Equal(request.Links, []string{sendersSpan}) {
		t.Errorf("the request must start a trace, and link to the sender's: %+v", request)
	}
	send := collector.Await("send "+p.kafka.TopicPrefix+".events", "hookline.source", "billing")
	wantChild(t, send, request)
	for i, c := range []struct{ attempt, status string }{{"1", "500"}, {"2", "200"}} {
		attempt := collector.Await("process app", "hookline.attempt", c.attempt, messageID, "evt_1")
		call := collector.Await("POST", "http.response.status_code", c.status, "url.full", p.handler.URL)
		wantChild(t, attempt, send)
		wantChild(t, call, attempt)
		if attempt.Failed != (i == 0) || call.Failed != (i == 0) || !slices.Equal(attempt.Links, []string{send.ID}) {
			t.Errorf("attempt %s is %+v, with %+v", c.attempt, attempt, call)
		}
		if got := p.handler.For("evt_1")[i].Header.Get("Traceparent"); !strings.HasPrefix(got, traceParentOf(call)) {
			t.Errorf("the app got the traceparent %q from %+v", got, call)
		}
	}
	for _, hidden := range []string{"jenny", "cus_private", "path-secret", "query-secret", sourceSecret, handlerSecret} {
		if collector.Holds(hidden) {
			t.Errorf("a span holds %s", hidden)
		}
	}
	return p, running, request.TraceID
}

func TestOneTraceRunsFromTheRequestThroughEachAttemptIntoTheApp(t *testing.T) {
	t.Parallel()
	collector := fakeotlp.New(t)
	checkOneTrace(t, collector.URL, collector)
}
