package httphandler

import (
	"context"
	"net/http"
	"strconv"

	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/schemas"
)

// roundTrip sends a request with the call's traceparent, if the call has one.
func (h *Handler) roundTrip(request *http.Request) (*http.Response, error) {
	transport, ctx := h.transport.current(), request.Context()
	tracer := tracing.Within(ctx)
	if tracer == nil {
		setTraceParent(request.Header, trace.SpanContextFromContext(ctx))
		return transport.RoundTrip(request)
	}
	span := startRequestSpan(ctx, tracer, request)
	defer span.End()
	setTraceParent(request.Header, span.SpanContext())
	response, err := transport.RoundTrip(request)
	switch {
	case err != nil && ctx.Err() != nil:
		tracing.Fail(span, string(schemas.ClassTimeout))
	case err != nil:
		tracing.Fail(span, "no_answer")
	default:
		span.SetAttributes(semconv.HTTPResponseStatusCode(response.StatusCode))
		if !h.statuses.succeeds(response.StatusCode) {
			tracing.Fail(span, strconv.Itoa(response.StatusCode))
		}
	}
	return response, err
}

// startRequestSpan leaves out the path and the query, which can hold a credential or values from the payload.
func startRequestSpan(ctx context.Context, tracer trace.Tracer, request *http.Request) trace.Span {
	address := request.URL
	port, err := strconv.Atoi(address.Port())
	switch {
	case err == nil:
	case address.Scheme == "https":
		port = 443
	default:
		port = 80
	}
	_, span := tracer.Start(ctx, request.Method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		semconv.HTTPRequestMethodKey.String(request.Method), semconv.URLFull(address.Scheme+"://"+address.Host),
		semconv.ServerAddress(address.Hostname()), semconv.ServerPort(port)))
	return span
}

func setTraceParent(header http.Header, span trace.SpanContext) {
	if span.IsValid() {
		header.Set(schemas.HeaderTraceParent, string(tracing.Format(span)))
		header.Del("Tracestate") // a provider's would describe another trace
	}
}
