package pghandler

import (
	"context"
	"errors"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"

	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/pgonce"
)

// handler opens its database when it is first called, so that one that is down at the start is an outage like any other.
type handler struct {
	url            string
	statement      statement
	options        pgonce.Options
	spanAttributes []attribute.KeyValue

	// opening is a lock for which a call can stop waiting. It guards closed, and writes to opened.
	opening chan struct{}
	opened  atomic.Pointer[pgonce.Handler]
	closed  bool
}

func newHandler(url string, statement statement, options pgonce.Options) *handler {
	return &handler{url: url, statement: statement, options: options, spanAttributes: spanAttributes(url), opening: make(chan struct{}, 1)}
}

// Handle implements [processors.Handler].
func (h *handler) Handle(ctx context.Context, event processors.Event) error {
	return h.HandleBatch(ctx, []processors.Event{event})
}

func (h *handler) transact(ctx context.Context, events []processors.Event) error {
	database, err := h.open(ctx)
	if err != nil {
		return &processors.Failure{Class: processors.ClassUnreachable, NoConnection: true, Err: err}
	}
	return database.HandleBatch(ctx, events)
}

func (h *handler) open(ctx context.Context) (*pgonce.Handler, error) {
	if database := h.opened.Load(); database != nil {
		return database, nil
	}
	select {
	case h.opening <- struct{}{}:
		defer func() { <-h.opening }()
	case <-ctx.Done():
		return nil, errors.New("the database did not take a connection in time")
	}
	if h.closed {
		return nil, errors.New("the handler is closed")
	}
	if database := h.opened.Load(); database != nil {
		return database, nil
	}
	database, err := pgonce.OpenBatch(ctx, h.url, h.statement.run, h.options)
	h.opened.Store(database)
	return database, err
}

// Close waits for the calls that are running and closes the connections.
func (h *handler) Close() {
	h.opening <- struct{}{}
	defer func() { <-h.opening }()
	h.closed = true
	if database := h.opened.Swap(nil); database != nil {
		database.Close()
	}
}
