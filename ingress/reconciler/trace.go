package reconciler

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/schemas"
)

// write stores recovered events. Each starts a trace of its own, since a run can recover millions.
func (s *Source) write(ctx context.Context, events []schemas.Event) error {
	topic, tracer := s.cluster.Topics.Events(), tracing.FromContext(ctx).Active()
	var records []*kgo.Record
	var spans []trace.Span
	for i := range events {
		if tracer != nil {
			span := tracing.StartSend(ctx, tracer, topic)
			// The event's ID is left to the processors' spans. They know whether it has been erased.
			span.SetAttributes(tracing.Source.String(s.name), tracing.Origin.String(string(events[i].Origin)), tracing.Delivery.String(events[i].DeliveryID))
			events[i].Trace = tracing.Format(span.SpanContext())
			spans = append(spans, span)
		}
		records = append(records, events[i].Record(topic))
	}
	err := s.cluster.Write(ctx, records...)
	for _, span := range spans {
		if err != nil {
			tracing.Fail(span, "kafka_error")
		}
		span.End()
	}
	return err
}
