// Package processors is the API of a hookline handler: an [Event] comes in, and the error that
// goes out chooses what happens to it. Package worker runs a handler in your own program.
package processors

import (
	"context"
	"net/http"
	"time"
)

// Event is one call's view of an event. A handler must not change Payload.
type Event struct {
	// Source is the name of the configured endpoint that received the event.
	Source string
	// Tenant is the provider's account or shop, if it has several.
	Tenant string
	// ID is the provider's event ID.
	ID         string
	Type       string
	ObjectKind string
	ObjectID   string
	ReceivedAt time.Time
	// Origin is "webhook", "reconciled" or "replay".
	Origin string
	// Headers are the provider's own, less credentials.
	Headers http.Header
	// Payload holds the bytes that the provider sent.
	Payload []byte

	// IdempotencyKey is the same on every call for this event by this processor.
	IdempotencyKey string
	// Attempt counts from 1.
	Attempt int
	// Stale is set if a newer version of the object was handed over before this one.
	Stale bool
	// Refetched is set if the object in Payload is the one that the provider's API has now, under
	// on_stale: refetch. Deleted is set with it if the API has the object no more.
	Refetched, Deleted bool
}

// Handler takes effect for an event. It is called for many objects at once, and for one object
// one call at a time, in order.
//
// A nil error is success. Any other is retried with backoff until the attempts are spent, unless
// [Permanent], [RetryAfter] or [Unavailable] wraps it. The context ends at the processor's timeout.
type Handler interface {
	Handle(ctx context.Context, event Event) error
}

// HandlerFunc makes a function a [Handler].
type HandlerFunc func(ctx context.Context, event Event) error

// Handle calls f.
func (f HandlerFunc) Handle(ctx context.Context, event Event) error { return f(ctx, event) }
