package tracing

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/schemas"
)

// These are the attributes for which the semantic conventions have no name. docs/tracing.md lists them.
const (
	Source    attribute.Key = "hookline.source"
	Tenant    attribute.Key = "hookline.tenant"
	Delivery  attribute.Key = "hookline.delivery.id"
	EventType attribute.Key = "hookline.event.type"
	Origin    attribute.Key = "hookline.event.origin"
	Processor attribute.Key = "hookline.processor"
	Attempt   attribute.Key = "hookline.attempt"
	Stale     attribute.Key = "hookline.stale"
	Outcome   attribute.Key = "hookline.outcome"
	Reason    attribute.Key = "hookline.reason"
	Spooled   attribute.Key = "hookline.spooled"
	Roles     attribute.Key = "hookline.roles"
)

// Text is an attribute whose value comes from a request or a record. It is copied, since a span outlives their
// memory. It is also made valid UTF-8, since one bad string would fail the export of its whole batch.
func Text(key attribute.Key, value string) attribute.KeyValue {
	return key.String(strings.Clone(strings.ToValidUTF8(value, "\uFFFD")))
}

// Describe adds to a span an event's type and where it came from. The event's ID is left to the processors, which
// know whether it has been erased. The object's ID is left out, because it is often an email address or a phone number.
func Describe(span trace.Span, e *schemas.Event) {
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(Text(EventType, e.Type), Text(Source, e.Source), Text(Origin, string(e.Origin)), Text(Delivery, e.DeliveryID))
	if e.Tenant != "" {
		span.SetAttributes(Text(Tenant, e.Tenant))
	}
}

// Fail marks a span as failed. class must be one of a fixed set of words, and never an error's text.
func Fail(span trace.Span, class string) {
	span.SetAttributes(semconv.ErrorTypeKey.String(class))
	span.SetStatus(codes.Error, class)
}

// StartSend starts the span of a write to a Kafka topic.
func StartSend(ctx context.Context, tracer trace.Tracer, topic string) trace.Span {
	_, span := tracer.Start(ctx, "send "+topic, trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(
		semconv.MessagingSystemKafka, semconv.MessagingDestinationName(topic),
		semconv.MessagingOperationTypeSend, semconv.MessagingOperationName("send")))
	return span
}
