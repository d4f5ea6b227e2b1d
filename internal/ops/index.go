package ops

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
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
	// Response is the start of the last call's answer.
	Response   string    `json:"response,omitempty"`
	Replays    int       `json:"replays"`
	ResolvedAt time.Time `json:"resolved_at,omitzero"`
	ResolvedBy string    `json:"resolved_by,omitempty"`

	// Where this version of the letter is, and its size there.
	partition int32
	offset    int64
	bytes     int
	versioned bool
}

// responseBytes is enough of an answer to tell one fault from another.
const responseBytes = 512

// summarize copies what it keeps, or each letter would hold on to its fetched batch.
func summarize(d *schemas.DeadLetter, record *kgo.Record) *Letter {
	e := &d.Event
	letter := &Letter{
		ID: d.ID, Processor: d.Processor, Status: d.Status, At: d.At, Attempts: d.Attempts, ErrorClass: d.ErrorClass, Error: d.Error,
		Replays: d.Replays, ResolvedAt: d.ResolvedAt, ResolvedBy: d.ResolvedBy, ReceivedAt: e.ReceivedAt,
		Source: strings.Clone(e.Source), Tenant: strings.Clone(e.Tenant), EventID: strings.Clone(e.ID),
		EventType: strings.Clone(e.Type), ObjectID: strings.Clone(e.ObjectID),
		partition: record.Partition, offset: record.Offset, bytes: len(record.Value), versioned: e.Version.Known,
	}
	if e.Replay != nil {
		letter.ReceivedAt = e.Replay.FirstReceivedAt
	}
	for _, header := range record.Headers {
		letter.bytes += len(header.Value)
	}
	if n := len(d.Failures); n > 0 {
		response := d.Failures[n-1].Response
		letter.Response = strings.Clone(strings.ToValidUTF8(response[:min(len(response), responseBytes)], ""))
	}
	return letter
}

// letterIndex follows the DLQ topic.
type letterIndex struct {
	mu     sync.Mutex
	byID   map[string]*Letter
	next   []int64
	readAt time.Time
}

// After this long unread, the index may have missed a tombstone: Kafka keeps them for a day by default.
const indexLife = 2 * time.Hour

// read catches up with the topic and lends the letters to use.
func (x *letterIndex) read(ctx context.Context, cluster *kafka.Cluster, use func(byID map[string]*Letter)) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	topic := cluster.Topics.DLQ()
	ends, err := cluster.Ends(ctx, topic)
	if err != nil {
		return explained(err)
	}
	sameTopic := slices.EqualFunc(x.next, ends, func(next, end int64) bool { return next <= end })
	if !sameTopic || time.Since(x.readAt) > indexLife {
		x.byID, x.next = map[string]*Letter{}, make([]int64, len(ends))
	}
	if !slices.Equal(x.next, ends) {
		for record, err := range cluster.ScanRange(ctx, topic, x.next, ends) {
			if err != nil {
				return err
			}
			// Neither a tombstone nor another program's record is a letter.
			if letter, err := schemas.ParseDeadLetter(record); errors.Is(err, schemas.ErrNewerFormat) {
				return err
			} else if err != nil {
				delete(x.byID, string(record.Key))
			} else {
				x.byID[letter.ID] = summarize(&letter, record)
			}
		}
	}
	x.next, x.readAt = ends, time.Now()
	use(x.byID)
	return nil
}
