package ingress

import (
	"context"
	"net/http"
	"strconv"

	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/schemas"
)

// startTrace starts the request's span, as of when the request arrived, unless it has one or tracing is off.
// It is called only once a request is verified, or is within a limit on the unverified ones, so that a flood
// cannot push real spans out of the queue.
//
// The span is always the root of a new trace. Otherwise a sender could choose what is sampled, since no
// signature covers its traceparent.
func (in *Ingress) startTrace(r *http.Request, d *delivery) {
	tracer := in.tracer.Active()
	if tracer == nil || d.span != nil {
		return
	}
	method, name := r.Method, r.Method
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions:
	default:
		method, name = "_OTHER", "HTTP"
	}
	route, path := d.route()
	if route != "" {
		name += " " + route
	}
	_, d.span = tracer.Start(context.Background(), name, trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(d.row.ReceivedAt))
	if !d.span.IsRecording() {
		return
	}
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	d.span.SetAttributes(semconv.HTTPRequestMethodKey.String(method), semconv.URLScheme(scheme), tracing.Delivery.String(d.row.ID))
	if route != "" {
		d.span.SetAttributes(semconv.HTTPRoute(route), semconv.URLPath(path), tracing.Source.String(d.row.Source))
	}
	if sender := tracing.Parse(schemas.TraceParent(r.Header.Get(schemas.HeaderTraceParent))); d.verified && sender.IsValid() {
		d.span.AddLink(trace.Link{SpanContext: sender})
	}
}

// route gives the request's route and path, with no text that a stranger chose. Both are empty for an unknown source.
func (d *delivery) route() (route, path string) {
	if d.row.Source == "" {
		return "", ""
	}
	path = "/webhooks/" + d.row.Source
	switch {
	case d.tenant == "":
		return path, path
	case d.verified:
		return path + "/{tenant}", path + "/" + d.tenant
	}
	return path + "/{tenant}", path + "/REDACTED"
}

// traceParent is empty if the request has no span.
func (d *delivery) traceParent() schemas.TraceParent {
	if d.span == nil {
		return ""
	}
	return tracing.Format(d.span.SpanContext())
}

// endTrace ends the request's span, once its row is complete.
func (d *delivery) endTrace() {
	if d.span == nil {
		return
	}
	row := &d.row
	d.span.SetAttributes(semconv.HTTPResponseStatusCode(row.Status), tracing.Outcome.String(string(row.Outcome)))
	if row.Reason != "" {
		d.span.SetAttributes(tracing.Reason.String(row.Reason))
	}
	if row.Status >= http.StatusInternalServerError {
		tracing.Fail(d.span, strconv.Itoa(row.Status))
	}
	d.span.End()
}

// putTraced is [Ingress.put], within a span that the events then carry as their parent.
func (in *Ingress) putTraced(e *endpoint, d *delivery, events []schemas.Event) (spooled bool, err error) {
	tracer := in.tracer.Active()
	if tracer == nil || d.span == nil {
		return in.put(e, d, events)
	}
	span := tracing.StartSend(trace.ContextWithSpan(context.Background(), d.span), tracer, in.store.topic)
	defer span.End()
	parent := tracing.Format(span.SpanContext())
	for i := range events {
		events[i].Trace = parent
	}
	if len(events) == 1 {
		tracing.Describe(span, &events[0])
	} else {
		span.SetAttributes(semconv.MessagingBatchMessageCount(len(events)))
	}
	spooled, err = in.put(e, d, events)
	span.SetAttributes(tracing.Spooled.Bool(spooled))
	if err != nil {
		tracing.Fail(span, notStored(err).reason)
	}
	return spooled, err
}
