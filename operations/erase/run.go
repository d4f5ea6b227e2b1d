package erase

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

// hashBytesPerRecord keeps a record, in base64, far below any topic's limit.
const hashBytesPerRecord = 8192 * len(schemas.Hash{})

// Run erases. With drop, processors give up the events that they have not finished.
//
// It first records the erasure, after which no reader passes the events on. Each later step looks afresh for what
// is left to do, so a run that was interrupted can be repeated, and a run that finds nothing confirms the erasure.
func (p *Plan) Run(ctx context.Context, by string, drop bool) (Receipt, error) {
	receipt, err := p.openReceipt(ctx, by)
	if err == nil {
		err = p.begin(ctx, &receipt, by, drop)
	}
	if err != nil {
		return receipt, err
	}
	recordedAt := time.Now()
	changed, err := p.remove(ctx, &receipt, by)
	if err == nil {
		err = p.assess(ctx, &receipt, changed)
	}
	if err == nil {
		err = receipt.save(ctx, p.inst.Cluster)
	}
	if err != nil {
		return receipt, fmt.Errorf("erasure %s is recorded but not complete, and it is safe to run again: %w", receipt.ID, err)
	}
	retry.Sleep(ctx, erasure.MaxAge-time.Since(recordedAt))
	return receipt, nil
}

// begin records the erasure, with the events that came while the operator read the plan.
func (p *Plan) begin(ctx context.Context, receipt *Receipt, by string, drop bool) error {
	// A confirmation keeps the last choice to drop. A run with values may find new events, and has its own.
	repeatAll := drop && !p.record.Drop || p.values > 0
	p.record.By, p.record.Drop = by, drop || p.record.Drop
	if p.values > 0 {
		facts, err := p.inst.Facts(ctx)
		if err != nil {
			return err
		}
		p.record.At = time.Now()
		p.record.Processors, err = p.startTimes(facts)
		if err != nil {
			return err
		}
	} else if repeatAll {
		for _, earlier := range p.earlier.All() {
			p.record.Values = append(p.record.Values, earlier.Values...)
		}
	}
	if err := p.writeRecords(ctx, repeatAll); err != nil {
		return err
	}
	if err := p.searchEvents(ctx); err != nil {
		return err
	}
	if err := p.writeRecords(ctx, false); err != nil {
		return err
	}
	dropped, allDropped := p.EarlierDrop()
	receipt.Drop, receipt.Events = p.record.Drop || allDropped, 0
	if dropped > 0 && !receipt.Drop {
		receipt.Notes = append(receipt.Notes, fmt.Sprintf("An earlier run chose to drop %d of the unfinished events, and that choice stands.", dropped))
	}
	for _, record := range p.set.All() {
		receipt.Events += record.NewEvents
	}
	detail := fmt.Sprintf("%s: checked, %s still held", receipt.ID, english.Plural(len(p.found), "event", ""))
	if p.values > 0 {
		detail = fmt.Sprintf("%s: %s, %s", receipt.ID, english.Plural(p.values, "value", ""), english.Plural(len(p.found), "event", ""))
	}
	if p.record.Drop {
		detail += ", unfinished work dropped"
	}
	p.inst.Cluster.Note(ctx, schemas.Change{Kind: schemas.ChangeErase, Source: receipt.Source, Actor: by, Detail: detail})
	return receipt.save(ctx, p.inst.Cluster)
}

// writeRecords stores the values and the events that this run has not stored yet. It leaves out the events that an
// earlier run has, unless repeatAll is set because this run treats them otherwise.
func (p *Plan) writeRecords(ctx context.Context, repeatAll bool) error {
	var events []byte
	newEvents := 0
	for key, found := range p.found {
		isNew := len(found.hashes) > 0 && !p.earlier.ListsHash(key)
		if isNew {
			newEvents++
		}
		if isNew || repeatAll {
			events = append(events, found.hashes...)
		}
		p.found[key] = foundEvent{shown: found.shown}
	}
	values := p.record.Values
	p.record.Values, p.record.Events, p.record.NewEvents = nil, nil, 0
	var parts []*schemas.Erasure
	for hashes := range slices.Chunk(values, hashBytesPerRecord) {
		part := p.record
		part.Values = hashes
		parts = append(parts, &part)
	}
	for hashes := range slices.Chunk(events, hashBytesPerRecord) {
		part := p.record
		part.Events, part.NewEvents, newEvents = hashes, newEvents, 0
		parts = append(parts, &part)
	}
	var records []*kgo.Record
	for _, part := range parts {
		value, err := json.Marshal(part)
		if err != nil {
			return err
		}
		records = append(records, &kgo.Record{Topic: p.inst.Cluster.Topics.Erasures(), Key: []byte(schemas.ErasureKey + part.ID + "/" + rand.Text()), Value: value})
	}
	if err := p.inst.Cluster.Write(ctx, records...); err != nil {
		return fmt.Errorf("record the erasure: %w", err)
	}
	p.earlier = erasure.NewSet(slices.Concat(p.earlier.All(), parts)...)
	p.set = p.earlier
	return nil
}

// remove erases what can be erased at once, and reports whether there was anything.
func (p *Plan) remove(ctx context.Context, receipt *Receipt, by string) (changed bool, err error) {
	letters, err := p.eraseLetters(ctx)
	if err != nil {
		return false, err
	}
	requests, shared, err := p.eraseQuarantined(ctx, by)
	if err != nil {
		return false, err
	}
	receipt.DeadLetters += letters
	receipt.Quarantined += requests
	if shared > 0 {
		receipt.Notes = append(receipt.Notes, english.Plural(shared, "quarantined request", "")+" may hold other customers' events too. A release leaves out the erased ones.")
	}
	if p.db == nil {
		receipt.Notes = append(receipt.Notes, "The config has no ClickHouse, so no table was searched.")
		return letters+requests > 0, nil
	}
	sinkFinished, err := p.db.AwaitBatches(ctx)
	if err != nil {
		return false, err
	}
	if !sinkFinished {
		receipt.Notes = append(receipt.Notes, "A sink stopped in the middle of a batch. If it was only frozen it may yet store that batch, which a later run erases.")
	}
	rows, err := p.db.Erase(ctx, p.set)
	for table, count := range rows {
		receipt.Rows[table] += count
	}
	return letters+requests+len(rows) > 0, err
}

// assess fills in what is left, and the status.
func (p *Plan) assess(ctx context.Context, receipt *Receipt, changed bool) (err error) {
	if err := p.countRows(ctx); err != nil {
		return err
	}
	receipt.Topics, err = p.topicCopies(ctx)
	if err != nil {
		return err
	}
	unfinished := p.Unfinished()
	receipt.UnfinishedCount, receipt.Unfinished = len(unfinished), unfinished[:min(len(unfinished), namedOnReceipt)]
	left := changed
	for _, topic := range receipt.Topics {
		left = left || topic.Copies > 0
		if topic.GoneBy.After(receipt.ConfirmAfter) {
			receipt.ConfirmAfter = topic.GoneBy
		}
	}
	facts, err := p.inst.Facts(ctx)
	if err != nil {
		return err
	}
	spools, err := kafka.List[schemas.Spool](facts, schemas.ControlSpool)
	for _, spool := range spools {
		if spool.Events > 0 && !spool.Oldest.After(p.record.At) || spool.Damaged > 0 {
			left = true
			receipt.Notes = append(receipt.Notes, fmt.Sprintf("The spool of %s in %s has events or damaged files, which cannot be searched from here. "+
				"Events that match are erased as they reach Kafka.", spool.Host, spool.Dir))
		}
	}
	receipt.Status, receipt.CheckedAt = StatusConfirmed, time.Now().UTC()
	if left {
		receipt.Status = StatusPending
	}
	return err
}
