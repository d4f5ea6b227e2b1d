package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

// parseLetter reports false for a tombstone, and for a record that hookline did not write.
func parseLetter(record *kgo.Record) (letter schemas.DeadLetter, isLetter bool, err error) {
	letter, err = schemas.ParseDeadLetter(record)
	if errors.Is(err, schemas.ErrNewerFormat) {
		return letter, false, err
	}
	return letter, err == nil, nil
}

// searchLetters finds the events of dead letters, and names the letters that are open.
func (p *Plan) searchLetters(ctx context.Context) error {
	open := map[recordKey]unfinishedKey{}
	for record, err := range p.inst.Cluster.Scan(ctx, p.inst.Cluster.Topics.DLQ()) {
		if err != nil {
			return err
		}
		delete(open, keyOf(record))
		letter, isLetter, err := parseLetter(record)
		if err != nil {
			return err
		}
		if !isLetter || letter.Erased || !p.set.Has(&letter.Event) {
			continue
		}
		key, err := p.add(&letter.Event)
		if err != nil {
			return err
		}
		if letter.Status == schemas.DeadLetterOpen {
			open[keyOf(record)] = unfinishedKey{key, letter.Processor}
		}
	}
	for _, letter := range open {
		p.addUnfinished(letter.event, letter.processor, stateDead)
	}
	return nil
}

// eraseLetters writes each letter again without what is erased, so that compaction removes the old record.
// It returns how many it wrote.
func (p *Plan) eraseLetters(ctx context.Context) (int, error) {
	cluster, topic := p.inst.Cluster, p.inst.Cluster.Topics.DLQ()
	held, erased := p.countAfresh(topic), map[recordKey]*kgo.Record{}
	var read []int64
	// The second pass is short, so a letter that an operator has resolved during the first is not opened again.
	for range 2 {
		ends, err := cluster.Ends(ctx, topic)
		if err != nil {
			return 0, err
		}
		from := make([]int64, len(ends))
		copy(from, read)
		for record, err := range cluster.ScanRange(ctx, topic, from, ends) {
			if err != nil {
				return 0, err
			}
			delete(erased, keyOf(record))
			letter, isLetter, err := parseLetter(record)
			if err != nil {
				return 0, err
			}
			changed := isLetter && p.set.EraseLetter(&letter)
			if changed {
				letter.Event.Payload = slices.Clone(letter.Event.Payload) // to let go of the fetched batch
				erased[keyOf(record)] = letter.Record(topic)
			}
			held.inCompacted(record, changed)
		}
		read = ends
	}
	for batch := range slices.Chunk(slices.Collect(maps.Values(erased)), operations.BatchRecords) {
		if err := cluster.Write(ctx, batch...); err != nil {
			return 0, fmt.Errorf("erase the dead letters: %w", err)
		}
		held.since = time.Now()
	}
	clear(held.current)
	return len(erased), nil
}
