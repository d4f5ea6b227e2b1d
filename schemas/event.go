package schemas

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"
)

// Origin says how an event came to be in the events topic.
type Origin string

// The origins of an event.
const (
	OriginWebhook    Origin = "webhook"
	OriginReconciled Origin = "reconciled"
	OriginReplay     Origin = "replay"
)

// Header is one of the provider's own HTTP headers.
type Header struct{ Name, Value string }

// Version places an event among those about the same object.
type Version struct {
	// Known is false for an event with no version, and for one that reports an occurrence and not a state,
	// such as an opened email. Such an event is never stale, and never makes another event stale.
	Known bool
	// Value is the provider's integer, a status's rank, or a time in Unix nanoseconds.
	Value int64
	// Stage orders events with equal values: created, then updated, then deleted.
	Stage int8
	// Facet limits staleness to events with the same facet, such as one property of a contact.
	Facet string
}

// Replay addresses a copy of an event to one processor.
type Replay struct {
	// ID is what the processor deduplicates on: a request made twice with one ID runs once.
	ID        string
	Processor string
	// By is the operator who asked for it.
	By string
	// Force delivers the event even if it is stale.
	Force bool
	// DeadLetter is the ID of the dead letter that is replayed, if any.
	DeadLetter string
	// IdempotencyKey is what the handler gets: a dead letter's old key, or a new one for an
	// event that may have succeeded.
	IdempotencyKey string
	// FirstReceivedAt is when the original was received.
	FirstReceivedAt time.Time
}

// Event is one record of the events topic.
type Event struct {
	DeliveryID string
	ReceivedAt time.Time
	Source     string
	// FirstSource is the source's first name, if it has been renamed. See [Event.StableSource].
	FirstSource string
	Tenant      string
	// ID is the provider's event ID, or a derived one. It is unique within source and tenant.
	ID         string
	Type       string
	ObjectKind string
	ObjectID   string
	Version    Version
	Origin     Origin
	// Window, if set, is how long the ID identifies this event. An ID that is a hash of the body is valid only
	// for the provider's retry window, because two equal bodies can be two events.
	Window time.Duration
	// OccurredAt is when a reconciled event happened at the provider.
	OccurredAt time.Time
	// Snapshot marks an object's state as an API listed it. A processor treats it as a duplicate if it has
	// already seen that version of the object, or a newer one.
	Snapshot bool
	// Thin marks an event that names its object and holds none of its state.
	Thin bool
	// Replay is set if, and only if, Origin is [OriginReplay].
	Replay *Replay
	// Trace names the span that stored the event. A replay keeps that of the original.
	Trace TraceParent
	// Headers are the provider's headers that its preset lists, never credentials.
	Headers []Header
	Payload []byte
}

// StableSource is the name that goes into the event's key, identity and object, so that renaming a
// source changes none of them.
func (e *Event) StableSource() string { return cmp.Or(e.FirstSource, e.Source) }

// Rename gives the event's source its current name.
func (e *Event) Rename(current string) {
	e.Source, e.FirstSource = current, e.StableSource()
	if e.FirstSource == current {
		e.FirstSource = ""
	}
}

var keyEscaper = strings.NewReplacer("%", "%25", "/", "%2F")

// AppendKey appends the record's key, source/tenant/kind/object, to dst.
func (e *Event) AppendKey(dst []byte) []byte {
	for _, part := range [...]string{e.StableSource(), e.Tenant, e.ObjectKind} {
		dst = append(append(dst, keyEscaper.Replace(part)...), '/')
	}
	return append(dst, e.ObjectID...)
}

// Hash is 128 bits of SHA-256. Among 10^12 IDs the chance of any collision is about 10^-15.
type Hash [16]byte

// HashOf hashes parts, each after its length, so that no two lists share an input.
func HashOf(parts ...string) Hash {
	input := make([]byte, 0, 256)
	for _, part := range parts {
		input = append(binary.AppendUvarint(input, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(input)
	return Hash(sum[:16])
}

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Identity is the deduplication key, which all copies of one event share. The payload is not part of it.
func (e *Event) Identity() Hash {
	if e.Replay != nil {
		return HashOf("r", e.StableSource(), e.Tenant, e.ID, e.Replay.ID)
	}
	return HashOf("e", e.StableSource(), e.Tenant, e.ID)
}

// Object is the key that all events about one object share.
func (e *Event) Object() Hash {
	return HashOf("o", e.StableSource(), e.Tenant, e.ObjectKind, e.ObjectID)
}

// IdempotencyKey is the same on every call that one processor makes for this event.
func (e *Event) IdempotencyKey(processor string) string {
	if e.Replay != nil && e.Replay.IdempotencyKey != "" {
		return e.Replay.IdempotencyKey
	}
	identity := e.Identity()
	delivery := ""
	if e.Window > 0 {
		delivery = e.DeliveryID // past the window the same ID is another event
	}
	return HashOf(processor, string(identity[:]), delivery).String()
}

// Replayed returns a copy of e that r addresses to a processor, received at now.
func (e *Event) Replayed(r Replay, deliveryID string, now time.Time) Event {
	r.FirstReceivedAt = e.ReceivedAt
	if e.Replay != nil {
		r.FirstReceivedAt = e.Replay.FirstReceivedAt
	}
	replayed := *e
	replayed.DeliveryID, replayed.ReceivedAt = deliveryID, now
	replayed.Origin, replayed.Replay, replayed.Window = OriginReplay, &r, 0
	return replayed
}
