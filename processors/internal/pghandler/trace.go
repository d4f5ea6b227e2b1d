package pghandler

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/processors"
)

// spanAttributes describe the server. The statement is left out, since it may have a secret written into it.
func spanAttributes(url string) []attribute.KeyValue {
	server, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil // the handler's config refuses it
	}
	return []attribute.KeyValue{
		semconv.DBSystemNamePostgreSQL, semconv.DBNamespace(server.Database),
		semconv.ServerAddress(server.Host), semconv.ServerPort(int(server.Port)),
	}
}

// HandleBatch implements [processors.BatchHandler]. Its span covers the wait for a connection, and the transaction.
func (h *handler) HandleBatch(ctx context.Context, events []processors.Event) error {
	tracer := tracing.Within(ctx)
	if tracer == nil {
		return h.transact(ctx, events)
	}
	ctx, span := tracer.Start(ctx, "postgresql", trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(h.spanAttributes...))
	defer span.End()
	if len(events) > 1 {
		span.SetAttributes(semconv.DBOperationBatchSize(len(events)))
	}
	err := h.transact(ctx, events)
	if refused, is := errors.AsType[*pgconn.PgError](err); is {
		span.SetAttributes(semconv.DBResponseStatusCode(refused.Code))
		tracing.Fail(span, refused.Code)
	} else if err != nil {
		tracing.Fail(span, "_OTHER")
	}
	return err
}
