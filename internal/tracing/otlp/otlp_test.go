package otlp

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/harness/fakeotlp"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/schemas"
)

func TestMain(m *testing.M) { harness.Main(m) }

// setVariables replaces the OTEL_* variables with those listed, which are written without that prefix.
func setVariables(t *testing.T, list string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for entry := range strings.FieldsSeq(list) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

func start(t *testing.T, cfg Config) *Pipeline {
	p := New(Process{Roles: "ingress", Version: "v1"}, slog.New(slog.DiscardHandler))
	t.Cleanup(p.Close)
	use(t, p, cfg)
	return p
}

func use(t *testing.T, p *Pipeline, cfg Config) {
	apply, err := p.Prepare(cfg)
	if err != nil {
		t.Fatal(err)
	}
	apply()
}

func record(p *Pipeline, name string) {
	_, span := p.Tracer.Active().Start(context.Background(), name)
	span.SetAttributes(tracing.Text(tracing.Tenant, "not UTF-8: \xff"))
	span.End()
}

func TestTheKeysAndTheVariablesChooseTheCollector(t *testing.T) {
	for _, c := range []struct{ endpoint, variables, url, fault string }{
		{},
		{endpoint: "http://a:4318/", url: "http://a:4318/v1/traces"},
		{endpoint: "https://a/otlp/v1/traces", url: "https://a/otlp/v1/traces"},
		{endpoint: "http://a", variables: "EXPORTER_OTLP_ENDPOINT=http://b EXPORTER_OTLP_PROTOCOL=grpc", url: "http://a/v1/traces"},
		{endpoint: "http://a", variables: "SDK_DISABLED=TRUE"},
		{endpoint: "http://a", variables: "TRACES_EXPORTER=none"},
		{variables: "EXPORTER_OTLP_ENDPOINT=http://b/base", url: "http://b/base/v1/traces"},
		{variables: "EXPORTER_OTLP_ENDPOINT=http://b EXPORTER_OTLP_TRACES_ENDPOINT=http://c/spans", url: "http://c/spans"},
		{variables: "EXPORTER_OTLP_ENDPOINT=http://b EXPORTER_OTLP_PROTOCOL=grpc", fault: "OTEL_EXPORTER_OTLP_PROTOCOL: hookline sends OTLP over HTTP"},
		{variables: "EXPORTER_OTLP_ENDPOINT=http://u:hunter2@b", fault: "put credentials in a header"},
		{endpoint: "http://a", variables: "EXPORTER_OTLP_HEADERS=hunter2", fault: "OTEL_EXPORTER_OTLP_HEADERS: write name=value"},
		{endpoint: "http://a", variables: "TRACES_SAMPLER=traceidratio TRACES_SAMPLER_ARG=NaN", fault: "OTEL_TRACES_SAMPLER_ARG"},
		{endpoint: "http://a", variables: "TRACES_SAMPLER=xray", fault: "OTEL_TRACES_SAMPLER: must be"},
	} {
		t.Run(c.endpoint+" "+c.variables, func(t *testing.T) {
			setVariables(t, c.variables)
			cfg := Config{Endpoint: c.endpoint}
			s, err := cfg.resolve()
			if s == nil {
				s = &settings{}
			}
			text := fmt.Sprint(err)
			if s.url != c.url || (err == nil) != (c.fault == "") || !strings.Contains(text, c.fault) || strings.Contains(text, "hunter2") {
				t.Errorf("got %q, %v", s.url, err)
			}
			if c.url == "" && start(t, cfg).Tracer.Active() != nil {
				t.Error("tracing is on")
			}
		})
	}
}

func TestABatchIsSampledWithItsEventsAndARequestNeverByItsLinks(t *testing.T) {
	link := func(flags schemas.TraceParent) trace.Link {
		return trace.Link{SpanContext: tracing.Parse("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-" + flags)}
	}
	for _, c := range []struct {
		ratio string
		flags schemas.TraceParent
		kind  trace.SpanKind
		want  sdktrace.SamplingDecision
	}{
		{"0", "01", trace.SpanKindConsumer, sdktrace.RecordAndSample},
		{"1", "00", trace.SpanKindConsumer, sdktrace.Drop},
		{"0", "01", trace.SpanKindServer, sdktrace.Drop},
		{"1", "00", trace.SpanKindServer, sdktrace.RecordAndSample},
	} {
		setVariables(t, "TRACES_SAMPLER=parentbased_traceidratio TRACES_SAMPLER_ARG="+c.ratio)
		sampler, err := new(Config).sampler()
		if err != nil {
			t.Fatal(err)
		}
		got := sampler.ShouldSample(sdktrace.SamplingParameters{ParentContext: t.Context(), TraceID: trace.TraceID{1}, Kind: c.kind, Links: []trace.Link{link(c.flags)}})
		if got.Decision != c.want {
			t.Errorf("%+v: got %v", c, got.Decision)
		}
	}
}

func TestAReloadMovesToAnotherCollectorAndFlushesToTheFirst(t *testing.T) {
	first, second := fakeotlp.New(t), fakeotlp.New(t)
	setVariables(t, "EXPORTER_OTLP_ENDPOINT="+first.URL+" EXPORTER_OTLP_HEADERS=x-key=a%20b SERVICE_NAME=hooks RESOURCE_ATTRIBUTES=team=pay")
	p := start(t, Config{})
	record(p, "before")
	use(t, p, Config{Endpoint: second.URL, ServiceName: "named", Headers: map[string]setting.Secret{"X-Key": "c"}})
	record(p, "after")
	p.Close()
	if len(first.Spans("before", "service.name", "hooks", "team", "pay", "service.version", "v1")) != 1 || len(second.Spans("after", "service.name", "named")) != 1 {
		t.Fatalf("the collectors got %+v and %+v", first.Spans(""), second.Spans(""))
	}
	if a, b := first.Calls()[0].Header.Get("X-Key"), second.Calls()[0].Header.Get("X-Key"); a != "a b" || b != "c" {
		t.Errorf("the keys are %q and %q", a, b)
	}
	if got := testutil.ToFloat64(p.Metrics.WithLabelValues("exported")); got != 2 {
		t.Errorf("%v spans count as exported", got)
	}
}

func TestACollectorThatNeverAnswersHoldsUpNeitherSpansNorTheShutdown(t *testing.T) {
	setVariables(t, "EXPORTER_OTLP_TIMEOUT=3600000 BSP_EXPORT_TIMEOUT=3600000")
	collector := harness.NewRecorder(t, func(http.ResponseWriter, harness.Call) { <-t.Context().Done() })
	p := start(t, Config{Endpoint: collector.URL})
	for range 3 * sdktrace.DefaultMaxQueueSize {
		record(p, "span")
	}
	harness.Eventually(t, "an export", func() bool { return len(collector.Calls()) > 0 })
	p.Close()
}

func TestAProbeReportsARefusalWithoutTheCredential(t *testing.T) {
	setVariables(t, "")
	collector := harness.NewRecorder(t, func(w http.ResponseWriter, call harness.Call) {
		if call.Header.Get("Authorization") != "Bearer right" {
			http.Error(w, "unknown token hunter2", http.StatusUnauthorized)
		}
	})
	probe := func(token setting.Secret) error {
		_, err := Probe(t.Context(), Config{Endpoint: collector.URL, Headers: map[string]setting.Secret{"Authorization": token}})
		return err
	}
	if err := probe("Bearer right"); err != nil {
		t.Error(err)
	}
	if text := fmt.Sprint(probe("Bearer hunter2")); !strings.Contains(text, "401") || strings.Contains(text, "hunter2") {
		t.Errorf("the error is %s", text)
	}
}
