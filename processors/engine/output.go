package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/processors/engine/internal/core"
	"github.com/hookline/hookline/schemas"
)

// outputState finds the record that an output topic refuses. A broker refuses a whole batch, so
// the records of a refused checkpoint are written again one to a checkpoint.
type outputState struct {
	maxBytes int
	// careful counts the records that are still to go one at a time.
	careful int
	// last is the event emitted last, and sealed is what that was when the pending checkpoint was sealed.
	last, sealed *schemas.Event
	refused      map[schemas.Hash]error
}

func (p *partition) mayEmit() bool { return p.output.careful == 0 || p.core.Emitted() == 0 }

// emit is a whole call of an [Output].
func (p *partition) emit(kind core.Kind, now time.Time) error {
	call, err := p.core.Start(kind, now)
	if err != nil {
		return err
	}
	record := p.Output.Record(call.Event, call.Stale)
	if err := p.output.check(call.Event, record); err != nil {
		p.output.careful = max(p.output.careful-1, 0)
		return p.core.Finish(call, &core.Failure{Class: schemas.ClassPermanent, Error: err.Error()}, 0, now)
	}
	p.output.last = call.Event
	p.core.Emit(record)
	return p.core.Finish(call, nil, 0, now)
}

func (o *outputState) check(event *schemas.Event, record *kgo.Record) error {
	if len(o.refused) > 0 {
		if err := o.refused[event.Identity()]; err != nil {
			return err
		}
	}
	size := len(record.Key) + len(record.Value)
	for _, h := range record.Headers {
		size += len(h.Key) + len(h.Value)
	}
	if size > o.maxBytes {
		return fmt.Errorf("the event is %d bytes and topic %s takes %d: raise its max.message.bytes, then replay", size, record.Topic, o.maxBytes)
	}
	return nil
}

// noteRefusal reports whether err is a refusal, and if so makes sure that it does not recur.
// Nothing uncommitted has taken effect, so the core can simply begin again.
func (p *partition) noteRefusal(err error) bool {
	if _, refused := errors.AsType[refusal](err); !refused || p.pending == nil {
		return false
	}
	if n := len(p.pending.Output); n > 1 {
		p.output.careful = n
	} else {
		if p.output.refused == nil {
			p.output.refused = map[schemas.Hash]error{}
		}
		p.output.refused[p.output.sealed.Identity()] = err
	}
	p.dropCore()
	return true
}
