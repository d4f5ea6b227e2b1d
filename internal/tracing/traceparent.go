package tracing

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/schemas"
)

// Parse returns the span that parent names. The result is not valid if parent is empty or malformed.
func Parse(parent schemas.TraceParent) trace.SpanContext {
	if parent == "" {
		return trace.SpanContext{}
	}
	carrier := propagation.MapCarrier{schemas.HeaderTraceParent: string(parent)}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

// Format names a span for a header. The result is empty if span is not valid.
func Format(span trace.SpanContext) schemas.TraceParent {
	if !span.IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(trace.ContextWithSpanContext(context.Background(), span), carrier)
	return schemas.TraceParent(carrier[schemas.HeaderTraceParent])
}

// Continue makes parent the current span of ctx, unless it is empty.
func Continue(ctx context.Context, parent schemas.TraceParent) context.Context {
	if parent == "" {
		return ctx
	}
	return trace.ContextWithRemoteSpanContext(ctx, Parse(parent))
}
