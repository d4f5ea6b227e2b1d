package deadletters

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/processors/state"
	"github.com/hookline/hookline/schemas"
)

// Letter is a dead letter without its payload, headers and earlier failures.
type Letter struct {
	ID         string                   `json:"id"`
	Processor  string                   `json:"processor"`
	Status     schemas.DeadLetterStatus `json:"status"`
	At         time.Time                `json:"at"`
	Source     string                   `json:"source"`
	Tenant     string                   `json:"tenant,omitempty"`
	EventID    string                   `json:"event_id"`
	EventType  string                   `json:"event_type"`
	ObjectID   string                   `json:"object_id"`
	ReceivedAt time.Time                `json:"received_at"`
	Attempts   int                      `json:"attempts"`
	ErrorClass schemas.ErrorClass       `json:"error_class"`
	Error      string                   `json:"error"`
	// Response is the start and the end of the last call's answer.
	Response   string    `json:"response,omitempty"`
	Replays    int       `json:"replays"`
	ResolvedAt time.Time `json:"resolved_at,omitzero"`
	ResolvedBy string    `json:"resolved_by,omitempty"`
	Erased     bool      `json:"erased,omitempty" doc:"Its event is erased, so it has no payload and cannot be replayed"`

	// Where this version of the letter is, and its size there.
	partition, bytes int
	offset           int64
	version          state.ObjectVersion
	// group is its [failureHash].
	group string
}

// redactFailures prepares a letter to be shown. It must not be written back.
func redactFailures(d *schemas.DeadLetter, rule redact.Rule) {
	d.Error = rule.Error(d.Error, &d.Event)
	for i := range d.Failures {
		failure := &d.Failures[i]
		failure.Error, failure.Response = rule.Error(failure.Error, &d.Event), rule.Answer(failure.Response, &d.Event)
	}
}

// summarize shares the record's memory.
func summarize(d *schemas.DeadLetter, record *kgo.Record) *Letter {
	e := &d.Event
	letter := &Letter{
		ID: d.ID, Processor: d.Processor, Status: d.Status, At: d.At, Attempts: d.Attempts, ErrorClass: d.ErrorClass, Error: d.Error,
		Replays: d.Replays, ResolvedAt: d.ResolvedAt, ResolvedBy: d.ResolvedBy, Erased: d.Erased, ReceivedAt: e.ReceivedAt,
		Source: e.Source, Tenant: e.Tenant, EventID: e.ID,
		EventType: e.Type, ObjectID: e.ObjectID,
		partition: int(record.Partition), offset: record.Offset, bytes: len(record.Value), version: state.VersionOf(e),
	}
	if e.Replay != nil {
		letter.ReceivedAt = e.Replay.FirstReceivedAt
	}
	for _, header := range record.Headers {
		letter.bytes += len(header.Value)
	}
	if n := len(d.Failures); n > 0 {
		letter.Response = state.ResponseExcerpt(d.Failures[n-1].Response)
	}
	return letter
}

// indexedLetter is a letter as the index stores it, with every field exported for the encoder.
type indexedLetter struct {
	Letter           Letter
	Partition, Bytes int
	Offset           int64
	Version          state.ObjectVersion
	Group            string
}

func (l *Letter) indexed() *indexedLetter {
	return &indexedLetter{Letter: *l, Partition: l.partition, Bytes: l.bytes, Offset: l.offset, Version: l.version, Group: l.group}
}

func (i *indexedLetter) letter() Letter {
	l := i.Letter
	l.partition, l.bytes, l.offset, l.version, l.group = i.Partition, i.Bytes, i.Offset, i.Version, i.Group
	l.At, l.ReceivedAt, l.ResolvedAt = l.At.UTC(), l.ReceivedAt.UTC(), l.ResolvedAt.UTC()
	return l
}
