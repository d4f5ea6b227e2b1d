package erase

import (
	"errors"
	"iter"
	"runtime"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/schemas"
)

// searchBatchBytes is a few milliseconds of work, beside which starting a goroutine for each core costs little.
const searchBatchBytes = 2 << 20

// searchedEvent is a record of the events topic, and what the search made of it.
type searchedEvent struct {
	record *kgo.Record
	event  schemas.Event
	erased bool
	err    error
}

// erasedEvents yields, in order, the records whose events set has. It searches them on every core.
func erasedEvents(records iter.Seq2[*kgo.Record, error], set *erasure.Set) iter.Seq2[*searchedEvent, error] {
	return func(yield func(*searchedEvent, error) bool) {
		var batch []searchedEvent
		size := 0
		flush := func() bool {
			searchBatch(batch, set)
			for i := range batch {
				if searched := &batch[i]; (searched.erased || searched.err != nil) && !yield(searched, searched.err) {
					return false
				}
			}
			batch, size = batch[:0], 0
			return true
		}
		for record, err := range records {
			if err != nil {
				yield(nil, err)
				return
			}
			batch = append(batch, searchedEvent{record: record})
			size += max(len(record.Value), 1<<10) // a small event's headers and fields take memory too
			if size >= searchBatchBytes && !flush() {
				return
			}
		}
		flush()
	}
}

func searchBatch(batch []searchedEvent, set *erasure.Set) {
	var group sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	for core := range cores {
		part := batch[len(batch)*core/cores : len(batch)*(core+1)/cores]
		group.Go(func() {
			for i := range part {
				part[i].search(set)
			}
		})
	}
	group.Wait()
}

func (s *searchedEvent) search(set *erasure.Set) {
	event, err := schemas.ParseEvent(s.record) // a record that another program wrote gives an event too
	if errors.Is(err, schemas.ErrNewerFormat) {
		s.err = err
		return
	}
	s.event, s.erased = event, set.Has(&event)
}
