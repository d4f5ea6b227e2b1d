package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/schemas"
)

// admit gives the core a record, as an event if the processor selects it.
func (p *partition) admit(record *kgo.Record, now time.Time) error {
	if record.Attrs.IsControl() {
		p.core.Pass(record.Offset, time.Time{}, now)
		return nil
	}
	event, fault := schemas.ParseEvent(record)
	if errors.Is(fault, schemas.ErrNewerFormat) {
		return fault
	}
	selected := true
	switch {
	case fault != nil: // nobody can tell whose it is, so every processor makes a dead letter of it
	case event.Replay != nil:
		selected = event.Replay.Processor == p.Name
	case event.ReceivedAt.Before(p.durable.From), event.Origin == schemas.OriginReconciled && event.OccurredAt.Before(p.durable.Since) && !event.OccurredAt.IsZero():
		selected = false
	default:
		selected, fault = p.selector.Match(&event)
	}
	if !selected && fault == nil {
		p.core.Pass(record.Offset, event.ReceivedAt, now)
		return nil
	}
	// The brokers limit compressed batches, so another program can write what no checkpoint could hold.
	if size := len(event.Payload); size > p.maxPayload {
		event.Payload = event.Payload[:p.maxPayload]
		fault = fmt.Errorf("the event has %d bytes and only the first %d fit the topics: all of it is at offset %d of partition %d of topic %s",
			size, p.maxPayload, record.Offset, record.Partition, record.Topic)
	}
	if p.Handler == nil {
		p.output.admitted, p.output.admittedIn = &event, record
	}
	return p.core.Admit(record.Offset, &event, fault, now)
}
