package otlp

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"
)

// exporter counts and logs failed exports. The SDK would print each one through its global error handler.
type exporter struct {
	sdktrace.SpanExporter
	settings         *settings
	exported, failed prometheus.Counter
	log              *slog.Logger
	warnings         rate.Sometimes
}

func newExporter(client sdktrace.SpanExporter, s *settings, spans *prometheus.CounterVec, log *slog.Logger) *exporter {
	return &exporter{
		SpanExporter: client, settings: s, log: log, warnings: rate.Sometimes{Interval: time.Minute},
		exported: spans.WithLabelValues("exported"), failed: spans.WithLabelValues("failed"),
	}
}

func (e *exporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	if err == nil {
		e.exported.Add(float64(len(spans)))
		return nil
	}
	e.failed.Add(float64(len(spans)))
	e.warnings.Do(func() {
		e.log.Warn("the collector does not take spans; events are not affected", "collector", e.settings.url, "error", e.settings.hide(err))
	})
	return nil
}

// countingProcessor counts the spans that are offered to the queue, since the queue does not say how many it drops.
type countingProcessor struct {
	sdktrace.SpanProcessor
	recorded prometheus.Counter
}

func (c countingProcessor) OnEnd(span sdktrace.ReadOnlySpan) {
	c.recorded.Inc()
	c.SpanProcessor.OnEnd(span)
}
