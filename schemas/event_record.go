package schemas

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The headers of an event's record. Empty and default values are left out.
const (
	headerFormat      = "format"
	headerDelivery    = "delivery"
	headerReceived    = "received"
	headerSource      = "source"
	headerFirstSource = "first-source"
	headerTenant      = "tenant"
	headerID          = "id"
	headerType        = "type"
	headerKind        = "kind"
	headerObject      = "object"
	headerVersion     = "version"
	headerStage       = "stage"
	headerFacet       = "facet"
	headerOrigin      = "origin"
	headerWindow      = "window"
	headerOccurred    = "occurred"
	headerSnapshot    = "snapshot"
	headerThin        = "thin"
	headerReplay      = "replay"
	headerReplayFor   = "replay-for"
	headerReplayBy    = "replay-by"
	headerReplayForce = "replay-force"
	headerReplayOf    = "replay-of"
	headerReplayKey   = "replay-key"
	headerReplayFirst = "replay-first-received"
	// headerHTTP holds the provider's headers, as "Name: value" lines.
	headerHTTP = "http"
)

// eventHeaders are those that [Event.Record] can write, the usual ones first.
var eventHeaders = []string{
	headerID, headerType, headerSource, headerKind, headerObject, headerDelivery, headerReceived, headerVersion, headerHTTP,
	headerTenant, headerStage, headerFacet, headerOrigin, headerWindow, headerOccurred, headerSnapshot, headerThin,
	headerReplay, headerReplayFor, headerReplayBy, headerReplayForce, headerReplayOf, headerReplayKey, headerReplayFirst, headerFirstSource,
	HeaderTraceParent,
}

// ErrNewerFormat marks a record from a later release. A reader must stop at it, not skip it.
var ErrNewerFormat = errors.New("the record was written by a newer hookline: upgrade this one")

// headerWriter writes all of a record's header values into one buffer.
type headerWriter struct {
	headers []kgo.RecordHeader
	buf     []byte
}

func (w *headerWriter) cut(key string, buf []byte) {
	w.headers = append(w.headers, kgo.RecordHeader{Key: key, Value: buf[len(w.buf):len(buf):len(buf)]})
	w.buf = buf
}

func (w *headerWriter) text(key, value string) {
	if value != "" {
		w.cut(key, append(w.buf, value...))
	}
}

func (w *headerWriter) number(key string, value int64) {
	w.cut(key, strconv.AppendInt(w.buf, value, 10))
}

func (w *headerWriter) time(key string, value time.Time) {
	if !value.IsZero() {
		w.number(key, value.UnixMicro())
	}
}

// Record encodes e for a topic. The record shares e's payload.
func (e *Event) Record(topic string) *kgo.Record { return new(RecordBuffer).Encode(e, topic) }

// Fills reports whether the record that e was parsed from can be used in place of [Event.Record]'s result. A
// record that another program wrote may have a different key, or extra headers.
func (e *Event) Fills(record *kgo.Record) bool {
	return record.Value != nil && bytes.Equal(record.Key, e.AppendKey(make([]byte, 0, 128))) &&
		!slices.ContainsFunc(record.Headers, func(h kgo.RecordHeader) bool { return !slices.Contains(eventHeaders, h.Key) })
}

// RecordBuffer is reusable memory for one record.
type RecordBuffer struct {
	record kgo.Record
	text   []byte
}

// Release drops the reference to the payload. Kafka's client must have finished with the record.
func (b *RecordBuffer) Release() { b.record.Value = nil }

// Encode is like [Event.Record], but overwrites the record that b held.
func (b *RecordBuffer) Encode(e *Event, topic string) *kgo.Record {
	const numbersAndSeparators = 48
	size := numbersAndSeparators + len(e.DeliveryID) + len(e.ID) + len(e.Type) + len(e.Trace) +
		2*(len(e.Source)+len(e.FirstSource)+len(e.Tenant)+len(e.ObjectKind)+len(e.ObjectID))
	for _, h := range e.Headers {
		size += len(h.Name) + len(h.Value) + len(": \n")
	}
	key := e.AppendKey(slices.Grow(b.text[:0], size))
	w := headerWriter{headers: slices.Grow(b.record.Headers[:0], 11), buf: key}
	w.text(headerID, e.ID)
	w.text(headerType, e.Type)
	w.text(headerSource, e.Source)
	w.text(headerFirstSource, e.FirstSource)
	w.text(headerTenant, e.Tenant)
	w.text(headerKind, e.ObjectKind)
	w.text(headerObject, e.ObjectID)
	w.text(headerDelivery, e.DeliveryID)
	w.time(headerReceived, e.ReceivedAt)
	if e.Version.Known {
		w.number(headerVersion, e.Version.Value)
		w.text(headerFacet, e.Version.Facet)
		if e.Version.Stage != 0 {
			w.number(headerStage, int64(e.Version.Stage))
		}
	}
	if e.Origin != OriginWebhook {
		w.text(headerOrigin, string(e.Origin))
	}
	if e.Window > 0 {
		w.number(headerWindow, max(e.Window.Milliseconds(), 1))
	}
	w.time(headerOccurred, e.OccurredAt)
	if e.Snapshot {
		w.text(headerSnapshot, "true")
	}
	if e.Thin {
		w.text(headerThin, "true")
	}
	if r := e.Replay; r != nil {
		w.text(headerReplay, r.ID)
		w.text(headerReplayFor, r.Processor)
		w.text(headerReplayBy, r.By)
		w.text(headerReplayOf, r.DeadLetter)
		w.text(headerReplayKey, r.IdempotencyKey)
		w.time(headerReplayFirst, r.FirstReceivedAt)
		if r.Force {
			w.text(headerReplayForce, "true")
		}
	}
	w.text(HeaderTraceParent, string(e.Trace))
	if len(e.Headers) > 0 {
		w.cut(headerHTTP, e.AppendHeaders(w.buf))
	}
	value := e.Payload
	if value == nil {
		value = []byte{} // a nil value would be a tombstone
	}
	b.record, b.text = kgo.Record{Topic: topic, Key: key[:len(key):len(key)], Value: value, Headers: w.headers}, w.buf
	return &b.record
}

// AppendHeaders appends the HTTP headers, one a line.
func (e *Event) AppendHeaders(lines []byte) []byte {
	for _, h := range e.Headers {
		lines = h.appendLine(lines)
	}
	return lines
}

func (h Header) appendLine(lines []byte) []byte {
	return append(append(append(append(lines, h.Name...), ": "...), h.Value...), '\n')
}

// ParseEvent decodes a record of the events topic. The event shares the record's memory, which
// must not change; whoever keeps one of its strings keeps the whole fetched batch alive.
//
// A record that some other program wrote still gives a usable event, with the error: its ID is its
// place in the log, so that it can be recorded or become a dead letter. Only [ErrNewerFormat] does not.
func ParseEvent(record *kgo.Record) (Event, error) {
	e := Event{Origin: OriginWebhook, Payload: record.Value}
	var replay Replay
	var err error
	number := func(key, value string) int64 {
		n, bad := strconv.ParseInt(value, 10, 64)
		if bad != nil {
			err = fmt.Errorf("the record's %s header is not an integer", key)
		}
		return n
	}
	for _, h := range record.Headers {
		value := sharedString(h.Value)
		switch h.Key {
		case headerID:
			e.ID = value
		case headerType:
			e.Type = value
		case headerSource:
			e.Source = value
		case headerFirstSource:
			e.FirstSource = value
		case headerTenant:
			e.Tenant = value
		case headerKind:
			e.ObjectKind = value
		case headerObject:
			e.ObjectID = value
		case headerDelivery:
			e.DeliveryID = value
		case headerReceived:
			e.ReceivedAt = time.UnixMicro(number(h.Key, value))
		case headerVersion:
			e.Version.Known, e.Version.Value = true, number(h.Key, value)
		case headerStage:
			e.Version.Stage = int8(number(h.Key, value))
		case headerFacet:
			e.Version.Facet = value
		case headerOrigin:
			e.Origin = Origin(value)
		case headerWindow:
			e.Window = time.Duration(number(h.Key, value)) * time.Millisecond
		case headerOccurred:
			e.OccurredAt = time.UnixMicro(number(h.Key, value))
		case headerHTTP:
			e.Headers = ParseHeaderLines(value)
		case HeaderTraceParent:
			e.Trace = TraceParent(value)
		case headerSnapshot:
			e.Snapshot = true
		case headerThin:
			e.Thin = true
		case headerReplay:
			replay.ID = value
		case headerReplayFor:
			replay.Processor = value
		case headerReplayBy:
			replay.By = value
		case headerReplayForce:
			replay.Force = true
		case headerReplayOf:
			replay.DeadLetter = value
		case headerReplayKey:
			replay.IdempotencyKey = value
		case headerReplayFirst:
			replay.FirstReceivedAt = time.UnixMicro(number(h.Key, value))
		case headerFormat:
			if number(h.Key, value) > Format {
				return Event{}, ErrNewerFormat
			}
		}
	}
	if e.Origin == OriginReplay {
		e.Replay = new(replay)
	}
	if e.ID == "" || e.Source == "" || e.ReceivedAt.IsZero() {
		err = errors.New("the record lacks an id, source or received header: hookline did not write it")
	}
	if err != nil {
		e.ID = fmt.Sprintf("record-%d-%d", record.Partition, record.Offset)
		e.ReceivedAt, e.Version = record.Timestamp, Version{}
	}
	return e, err
}

// ParseHeaderLines reads what [Event.AppendHeaders] wrote.
func ParseHeaderLines(lines string) []Header {
	headers := make([]Header, 0, strings.Count(lines, "\n"))
	for lines != "" {
		var line string
		line, lines, _ = strings.Cut(lines, "\n")
		name, value, _ := strings.Cut(line, ": ")
		headers = append(headers, Header{Name: name, Value: value})
	}
	return headers
}

// sharedString saves ten allocations for each event that a processor or the sink reads.
func sharedString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
