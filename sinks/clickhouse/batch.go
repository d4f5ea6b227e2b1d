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

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

// batch is a range of offsets, encoded and not yet sent.
type batch struct {
	starts, ends []int64
	token        string
	plan         batchPlan
	// waiting reports the rows that the stream still holds after this batch.
	waiting []schemas.HeldSource
	// oldest is when the first of its records was written.
	oldest time.Time
	// insert is nil if the range holds no record.
	insert *rows
	// blocks is how much of the deduplication window it takes.
	blocks int
	gaps   []gap
	// erased has the erasures that the rows were made with.
	erased *erasure.Set
	cancel context.CancelFunc
}

// token names the insert of a range, so that ClickHouse knows a repeat.
func (w *writer) token(starts, ends []int64) string {
	return fmt.Sprintf("%s/%v/%v", w.stream, starts, ends)
}

// encode makes a batch of the rows that sources admits.
func (w *writer) encode(ctx context.Context, token string, records []*kgo.Record, sources *selection) (b *batch, err error) {
	b = &batch{token: token, erased: w.erasures.Known()}
	if len(records) == 0 {
		w.columnPool.take() // a quiet writer gives its memory back
		return b, nil
	}
	b.oldest = slices.MinFunc(records, func(x, y *kgo.Record) int { return x.Timestamp.Compare(y.Timestamp) }).Timestamp
	// A repeat must hold the same rows in the same order, whichever broker answers first.
	slices.SortStableFunc(records, func(x, y *kgo.Record) int { return cmp.Compare(x.Partition, y.Partition) })
	ctx, b.cancel = context.WithTimeout(ctx, w.insertTimeout())
	_, err = w.inserts.prepareInsert(ctx, w.name, w.columns, b.token, w.insertTimeout(), func(insert driver.Batch) error {
		b.insert = newRows(insert, w.columnPool, records, sources)
		b.insert.declared = declared.NewGroup(w.encoders...)
		b.insert.erased = b.erased
		for _, record := range records {
			err := w.add(b.insert, record)
			if _, damaged := errors.AsType[unreadable](err); damaged && !errors.Is(err, schemas.ErrNewerFormat) {
				b.gaps = append(b.gaps, gap{kind: gapUnreadable, partition: record.Partition, offset: record.Offset, records: 1, why: err.Error()})
			} else if err != nil {
				return fmt.Errorf("topic %s, partition %d, offset %d: %w", w.topic, record.Partition, record.Offset, err)
			}
		}
		b.blocks = len(b.insert.days)
		return nil
	})
	if err != nil {
		b.cancel()
	}
	return b, err
}

// free gives back the batch's connection and memory, whether or not it was sent.
func (b *batch) free() {
	if b.insert != nil {
		_ = b.insert.Abort() // it fails only for a batch that was sent
		b.cancel()
		b.insert.recycle()
	}
}

// store sends the batch of the last claim.
func (w *writer) store(ctx context.Context, b *batch) error {
	if err := w.step("claimed"); err != nil || b.insert == nil {
		return err
	}
	// An erasure waits for the batches that were claimed before it. Those that are claimed later learn of it here.
	erased, err := w.readErasures(ctx)
	if err != nil {
		return err
	}
	if erased != b.erased {
		return errNewErasure
	}
	// These go first, so that an event which is in the events table is in its declared tables too.
	if err := w.storeDeclared(ctx, b.insert.declared); err != nil {
		return err
	}
	if err := w.step("declared"); err != nil {
		return err
	}
	count, began := b.insert.Rows(), time.Now()
	err = send(b.insert, w.name)
	if err == nil {
		err = w.step("inserted")
	}
	if err == nil {
		err = w.report(ctx, b.token, b.gaps)
	}
	if err != nil {
		return err
	}
	w.metrics.rows.WithLabelValues(w.name).Add(float64(count))
	w.metrics.inserts.WithLabelValues(w.name).Observe(time.Since(began).Seconds())
	if err := w.learnShapes(ctx, b); err != nil {
		return err
	}
	return w.step("reported")
}

// errNewErasure ends a writer whose batch was made before an erasure. The next writer makes that batch again.
var errNewErasure = errors.New("something was erased since the batch was made")

func (s *Sink) readErasures(ctx context.Context) (*erasure.Set, error) {
	before := s.erasures.Known()
	erased, err := s.erasures.Read(ctx, s.cluster)
	if err == nil && erased != before {
		s.metrics.erasures.Set(float64(erased.Count()))
	}
	return erased, err
}
