// Package tracing makes the OpenTelemetry spans of an event's way through hookline. Package otlp exports them.
//
// A span holds only names from the config, IDs and classes of outcome. It never holds the text of an error,
// which can quote a payload or a credential.
package tracing

import (
	"context"
	"sync/atomic"

	"go.opentelemetry.io/otel/trace"
)

// scope is the instrumentation scope of every span.
const scope = "github.com/hookline/hookline"

// Tracer starts a process's spans. A reload can turn it on or off. A nil Tracer is off.
type Tracer struct {
	current atomic.Pointer[trace.Tracer]
}

// Use sends the spans that start from now on to provider. With nil, it turns tracing off.
func (t *Tracer) Use(provider trace.TracerProvider) {
	if provider == nil {
		t.current.Store(nil)
		return
	}
	t.current.Store(new(provider.Tracer(scope)))
}

// Active returns nil while tracing is off. Hot paths check it before they build anything for a span.
func (t *Tracer) Active() trace.Tracer {
	if t == nil {
		return nil
	}
	if current := t.current.Load(); current != nil {
		return *current
	}
	return nil
}

type tracerKey struct{}

// NewContext gives t to the components that are run with the returned context.
func NewContext(ctx context.Context, t *Tracer) context.Context {
	return context.WithValue(ctx, tracerKey{}, t)
}

// FromContext returns the process's tracer, or nil.
func FromContext(ctx context.Context) *Tracer {
	t, _ := ctx.Value(tracerKey{}).(*Tracer)
	return t
}

// Within returns the tracer for children of the span in ctx, or nil if that span is not being recorded.
func Within(ctx context.Context) trace.Tracer {
	span := trace.SpanFromContext(ctx)
	if !span.IsRecording() {
		return nil
	}
	return span.TracerProvider().Tracer(scope)
}
