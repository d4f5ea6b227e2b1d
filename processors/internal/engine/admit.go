package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/schemas"
)

// admit gives the core a record, as an event if the processor selects it. It reports false if the
// record must wait for a checkpoint first.
func (in *input) admit(record *kgo.Record, now time.Time) (admitted bool, err error) {
	if record.Attrs.IsControl() {
		in.core.Pass(record.Offset, time.Time{}, time.Time{}, now)
		return true, nil
	}
	event, fault := schemas.ParseEvent(record)
	if errors.Is(fault, schemas.ErrNewerFormat) {
		return false, fault
	}
	storedSource := event.Source
	known := in.rename(&event)
	choice := selected
	switch {
	case fault != nil: // nobody can tell whose it is, so every processor makes a dead letter of it
	case event.Replay != nil && event.Replay.Processor != in.processor.Name, event.Replay == nil && in.beforeStart(&event):
		choice = passed
	case event.Replay != nil:
	case !known && !in.decidable(&event):
		choice = held
	default:
		choice, fault = in.choose(&event)
	}
	if choice == undecided {
		return false, nil
	}
	in.core.Pass(record.Offset, event.ReceivedAt, record.Timestamp, now)
	if choice == passed || in.erasedBeforeStart.HasStored(&event, record.Timestamp) {
		return true, nil
	}
	in.processor.ensureTrace(&event)
	// The brokers limit compressed batches, so another program can write what no checkpoint could hold.
	if size := len(event.Payload); size > in.maxPayload {
		event.Payload = event.Payload[:in.maxPayload]
		fault = fmt.Errorf("the event has %d bytes and only the first %d fit the topics: all of it is at offset %d of partition %d of topic %s",
			size, in.maxPayload, record.Offset, record.Partition, record.Topic)
	}
	if choice == held && fault == nil {
		in.core.Hold(&event)
		return true, nil
	}
	if event.Source == storedSource { // or else the record has another name for it
		in.partition.delivery.admitted(&event, record)
	}
	return true, in.core.Admit(&event, in.partition.handlers.redactFault(fault, &event), now)
}

// rename gives an event's source the name that it has in the config, and reports whether it has one.
// A worker's config may have no sources section, and then only the control topic knows of a rename.
func (in *input) rename(event *schemas.Event) (known bool) {
	if len(in.partition.handlers.sources) > 0 {
		return in.core.Rename(event)
	}
	for _, name := range in.processor.Config.Sources {
		if first := cmp.Or(in.partition.requests.renamed[name].First, name); first == event.StableSource() {
			event.Rename(name)
		}
	}
	return true
}

func (in *input) beforeStart(event *schemas.Event) bool {
	recoveredFromBefore := event.Origin == schemas.OriginReconciled && !event.OccurredAt.IsZero() && event.OccurredAt.Before(in.partition.durable.Since)
	return recoveredFromBefore || event.ReceivedAt.Before(in.partition.durable.From)
}

// choice is what a processor makes of an event that it reads.
type choice int

const (
	selected choice = iota
	passed
	held      // the config lacks its source
	undecided // the filter must wait for a checkpoint
)

// choose runs the selector. An event about which it cannot tell is selected, with a fault.
func (in *input) choose(event *schemas.Event) (chosen choice, fault error) {
	if in.processor.selector.Filters(event) {
		may, fault := in.core.MayFilter(event)
		if fault != nil {
			return selected, fault
		}
		if !may {
			return undecided, nil
		}
	}
	matches, fault := in.processor.selector.Match(event)
	if !matches && fault == nil {
		return passed, nil
	}
	return selected, fault
}

// decidable reports whether the config has an event's source, or an operator has said that it is gone.
func (in *input) decidable(event *schemas.Event) bool {
	if in.rename(event) {
		return true
	}
	gone, said := in.partition.requests.gone[event.Source]
	return said && !event.ReceivedAt.After(gone.At)
}
