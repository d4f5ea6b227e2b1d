package schemas

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Quarantine has one partition, and holds each [QuarantinedRequest] and the [QuarantineNote]s about them.
// Nothing in a request has been verified.
func (t Topics) Quarantine() string { return string(t) + ".quarantine" }

// QuarantineAge is how long a refused request is kept. It covers a weekend. It is also the topic's retention,
// so that the limit on what waits is a limit on what Kafka holds.
const QuarantineAge = 72 * time.Hour

// The keys of the quarantine topic's records.
const (
	QuarantineRequestKey = "request"
	QuarantineNoteKey    = "note"
)

// QuarantinedRequest is a request whose signature was well formed and matched no secret.
type QuarantinedRequest struct {
	DeliveryID string
	ReceivedAt time.Time
	// Source is the source's first name, and CalledAs is its name in the request's path.
	Source, CalledAs string
	Tenant           string

	Method string
	// Host, TLS, Path and Query give the address that was called, for the providers that sign it.
	Host, Path, Query string
	TLS               bool
	Headers           []Header
	Body              []byte
	// InflatedBytes is the size of a compressed body once it is inflated.
	InflatedBytes int
	// TokenHashes stand for the tokens that were taken out of the request. Each is an HMAC-SHA256 under Salt.
	Salt        string
	TokenHashes []string
	// Trace names the span of the request, under which its events go if it is released.
	Trace TraceParent
}

// The tags of a quarantined request. A tag is never used for anything else.
const (
	requestDeliveryID tag = iota + 1
	requestReceivedAt
	requestSource
	requestCalledAs
	requestTenant
	requestMethod
	requestHost
	requestPath
	requestQuery
	requestTLS
	requestHeaderName
	requestHeaderValue
	requestSalt
	requestTokenHash
	requestBody
	requestInflatedBytes
	requestTrace
)

// Encode gives the value of the request's record.
func (q *QuarantinedRequest) Encode() []byte {
	w := append(make(tagged, 0, len(q.Body)+1024), Format)
	w.text(requestDeliveryID, q.DeliveryID)
	w.time(requestReceivedAt, q.ReceivedAt)
	w.text(requestSource, q.Source)
	w.text(requestCalledAs, q.CalledAs)
	w.text(requestTenant, q.Tenant)
	w.text(requestMethod, q.Method)
	w.text(requestHost, q.Host)
	w.text(requestPath, q.Path)
	w.text(requestQuery, q.Query)
	w.flag(requestTLS, q.TLS)
	for _, header := range q.Headers {
		w.text(requestHeaderName, header.Name)
		w.text(requestHeaderValue, header.Value)
	}
	w.text(requestSalt, q.Salt)
	for _, hash := range q.TokenHashes {
		w.text(requestTokenHash, hash)
	}
	w.number(requestInflatedBytes, int64(q.InflatedBytes))
	w.text(requestTrace, string(q.Trace))
	w.text(requestBody, sharedString(q.Body))
	return w
}

// ParseQuarantinedRequest decodes the value of a request's record, and shares its memory.
func ParseQuarantinedRequest(value []byte) (QuarantinedRequest, error) {
	var q QuarantinedRequest
	r := newReader(value)
	for f := range r.fields {
		switch f.tag {
		case requestDeliveryID:
			q.DeliveryID = f.text()
		case requestReceivedAt:
			q.ReceivedAt = f.time()
		case requestSource:
			q.Source = f.text()
		case requestCalledAs:
			q.CalledAs = f.text()
		case requestTenant:
			q.Tenant = f.text()
		case requestMethod:
			q.Method = f.text()
		case requestHost:
			q.Host = f.text()
		case requestPath:
			q.Path = f.text()
		case requestQuery:
			q.Query = f.text()
		case requestTLS:
			q.TLS = f.flag()
		case requestHeaderName:
			q.Headers = append(q.Headers, Header{Name: f.text()})
		case requestHeaderValue:
			if len(q.Headers) > 0 {
				q.Headers[len(q.Headers)-1].Value = f.text()
			}
		case requestSalt:
			q.Salt = f.text()
		case requestTokenHash:
			q.TokenHashes = append(q.TokenHashes, f.text())
		case requestInflatedBytes:
			q.InflatedBytes = int(f.number)
		case requestTrace:
			q.Trace = TraceParent(f.text())
		case requestBody:
			q.Body = f.bytes
		}
	}
	if r.err == nil && (q.Source == "" || q.ReceivedAt.IsZero()) {
		return q, errors.New("the record lacks a source or a time: hookline did not write it")
	}
	return q, r.err
}

// QuarantineNoteKind says what a [QuarantineNote] is for.
type QuarantineNoteKind string

// The kinds of note.
const (
	// QuarantineReleased ends the wait of the requests at Offsets. Their events are in the events topic.
	QuarantineReleased QuarantineNoteKind = "released"
	// QuarantineDiscarded ends the wait of a source's requests below the offset Before: those of Tenant, if it is set.
	QuarantineDiscarded QuarantineNoteKind = "discarded"
	// QuarantineNotKept counts requests that were over a limit.
	QuarantineNotKept QuarantineNoteKind = "not_kept"
	// QuarantineClaimed says that the ingress By is releasing requests, and QuarantineYielded that it has finished.
	QuarantineClaimed QuarantineNoteKind = "claimed"
	QuarantineYielded QuarantineNoteKind = "yielded"
)

// QuarantineNote is a record of the quarantine topic that is not a request.
type QuarantineNote struct {
	Kind QuarantineNoteKind `json:"kind"`
	At   time.Time          `json:"at"`
	By   string             `json:"by,omitempty"`
	// Source is the source's first name.
	Source  string  `json:"source,omitempty"`
	Tenant  string  `json:"tenant,omitempty"`
	Offsets []int64 `json:"offsets,omitempty"`
	Before  int64   `json:"before,omitempty"`
	Count   int64   `json:"count,omitempty"`
}

// Record encodes n for a topic.
func (n *QuarantineNote) Record(topic string) *kgo.Record {
	return &kgo.Record{Topic: topic, Key: []byte(QuarantineNoteKey), Value: mustJSON(n)}
}

// ParseQuarantineNote decodes the value of a note's record.
func ParseQuarantineNote(value []byte) (QuarantineNote, error) {
	var n QuarantineNote
	if err := json.Unmarshal(value, &n); err != nil {
		return n, fmt.Errorf("the record is not a note: %w", err)
	}
	return n, nil
}

// ChangeRelease is the release of quarantined requests that a changed secret has verified.
const ChangeRelease ChangeKind = "release"
