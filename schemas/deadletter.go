package schemas

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// DeadLetterStatus is where a dead letter stands.
type DeadLetterStatus string

// The statuses of a dead letter.
const (
	DeadLetterOpen      DeadLetterStatus = "open"
	DeadLetterReplayed  DeadLetterStatus = "replayed"
	DeadLetterDiscarded DeadLetterStatus = "discarded"
)

// Failure is one failed call.
type Failure struct {
	At      time.Time `json:"at"`
	Attempt int       `json:"attempt"`
	// Deferred is set if the call spent no attempt.
	Deferred bool       `json:"deferred,omitempty"`
	Class    ErrorClass `json:"class"`
	Error    string     `json:"error"`
	Status   int        `json:"status,omitempty"`
	Response string     `json:"response,omitempty"`
}

// DeadLetter is an event that a processor gave up on.
//
// Each dead letter has its own ID, which is the record's key. A replay that fails again makes a new
// letter, whose Event.Replay.DeadLetter names the old one, so an operator who resolves a letter never
// races with the processor. A tombstone removes a letter some time after it is resolved.
type DeadLetter struct {
	ID        string           `json:"id"`
	Processor string           `json:"processor"`
	Status    DeadLetterStatus `json:"status"`
	At        time.Time        `json:"at"`
	// Error and ErrorClass are those of the last failure.
	Error          string     `json:"error"`
	ErrorClass     ErrorClass `json:"error_class"`
	Attempts       int        `json:"attempts"`
	Failures       []Failure  `json:"failures"`
	IdempotencyKey string     `json:"idempotency_key"`
	ResolvedAt     time.Time  `json:"resolved_at,omitzero"`
	ResolvedBy     string     `json:"resolved_by,omitempty"`
	// Replays counts the times that this letter was replayed.
	Replays int `json:"replays,omitempty"`
	// Erased is set once the event has lost its payload to an erasure. The letter can then not be replayed.
	Erased bool  `json:"erased,omitempty"`
	Event  Event `json:"-"`
}

const (
	headerDeadLetter = "dead-letter"
	// maxDeadLetterHeader is half the room that topics keep beside a payload.
	maxDeadLetterHeader = 128 << 10
)

// Record encodes d as its event's record, under its own key and with one more header. If the
// failures do not fit there, the oldest are left out.
func (d *DeadLetter) Record(topic string) *kgo.Record {
	record := d.Event.Record(topic)
	record.Key = []byte(d.ID)
	fitted := *d
	header := mustJSON(&fitted)
	for len(header) > maxDeadLetterHeader && len(fitted.Failures) > 1 {
		fitted.Failures = fitted.Failures[len(fitted.Failures)/2:]
		header = mustJSON(&fitted)
	}
	record.Headers = append(record.Headers, kgo.RecordHeader{Key: headerDeadLetter, Value: header})
	return record
}

// ParseDeadLetter decodes a record of the DLQ topic that is not a tombstone. Like an event, the
// letter shares the record's memory.
func ParseDeadLetter(record *kgo.Record) (DeadLetter, error) {
	var d DeadLetter
	var err error
	// The event may lack headers. That can be the reason that it became a dead letter.
	d.Event, err = ParseEvent(record)
	if errors.Is(err, ErrNewerFormat) {
		return d, err
	}
	for _, h := range record.Headers {
		if h.Key == headerDeadLetter {
			if err := json.Unmarshal(h.Value, &d); err != nil {
				return d, fmt.Errorf("the record's %s header: %w", headerDeadLetter, err)
			}
			return d, nil
		}
	}
	return d, fmt.Errorf("the record has no %s header", headerDeadLetter)
}

// mustJSON encodes this package's own types, which hold nothing that JSON refuses.
func mustJSON[T *DeadLetter | *Position | *PartitionStatus | *Change | *ReconcileRun | *QuarantineNote](value T) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
