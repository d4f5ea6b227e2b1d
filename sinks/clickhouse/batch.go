package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/schemas"
)

// batch is a range of offsets, encoded and not yet sent.
type batch struct {
	starts, ends []int64
	token        string
	// oldest is when the first of its records was written.
	oldest time.Time
	// insert is nil if the range holds no record.
	insert driver.Batch
	gaps   []gap
	cancel context.CancelFunc
}

func (w *writer) encode(ctx context.Context, starts, ends []int64, records []*kgo.Record) (b *batch, err error) {
	b = &batch{starts: starts, ends: ends, token: fmt.Sprintf("%s/%v/%v", w.stream, starts, ends)}
	if len(records) == 0 {
		return b, nil
	}
	b.oldest = slices.MinFunc(records, func(x, y *kgo.Record) int { return x.Timestamp.Compare(y.Timestamp) }).Timestamp
	// A repeat must hold the same rows in the same order, whichever broker answers first.
	slices.SortStableFunc(records, func(x, y *kgo.Record) int { return cmp.Compare(x.Partition, y.Partition) })
	ctx, b.cancel = context.WithTimeout(ctx, 2*writeTimeout) // it waits for the batch before it
	b.insert, err = w.db.prepareInsert(ctx, w.name, w.columns, b.token, func(insert driver.Batch) error {
		if err := makeRoom(insert, records); err != nil {
			return err
		}
		for _, record := range records {
			err := w.add(insert, record)
			if _, damaged := errors.AsType[unreadable](err); damaged && !errors.Is(err, schemas.ErrNewerFormat) {
				b.gaps = append(b.gaps, gap{kind: gapUnreadable, partition: record.Partition, offset: record.Offset, records: 1, why: err.Error()})
			} else if err != nil {
				return fmt.Errorf("topic %s, partition %d, offset %d: %w", w.topic, record.Partition, record.Offset, err)
			}
		}
		return nil
	})
	if err != nil {
		b.cancel()
	}
	return b, err
}

// makeRoom sizes the payload column. Left to grow by append it is copied five times over, which is
// half of the sink's work, and the client has no other way to reserve.
func makeRoom(insert driver.Batch, records []*kgo.Record) error {
	for _, column := range insert.Columns() {
		if column.Name() != "payload" {
			continue
		}
		size := 0
		for _, record := range records {
			size += len(record.Value)
		}
		defer column.Reset()
		return column.AppendRow(make([]byte, size))
	}
	return nil
}

// release gives back the batch's connection, whether or not it was sent.
func (b *batch) release() {
	if b.insert != nil {
		_ = b.insert.Abort() // it fails only for a batch that was sent
		b.cancel()
	}
}

// store sends the batch of the last claim.
func (w *writer) store(ctx context.Context, b *batch) error {
	if err := w.step("claimed"); err != nil || b.insert == nil {
		return err
	}
	rows, began := b.insert.Rows(), time.Now()
	err := send(b.insert, w.name)
	if err == nil {
		err = w.step("inserted")
	}
	if err == nil {
		err = w.report(ctx, b.token, b.gaps)
	}
	if err != nil {
		return err
	}
	w.metrics.rows.WithLabelValues(w.name).Add(float64(rows))
	w.metrics.inserts.WithLabelValues(w.name).Observe(time.Since(began).Seconds())
	return w.step("reported")
}
