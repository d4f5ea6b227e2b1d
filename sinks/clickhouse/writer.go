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
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

const (
	// writeTimeout is far above what a batch takes, and far below the deduplication window.
	writeTimeout = 2 * time.Minute
	// idleAfter is the silence after which the last batch is marked as done.
	idleAfter = 5 * time.Second
	// describeEvery is how soon a new partition is noticed.
	describeEvery = 30 * time.Second
)

// writer copies one topic to one table until anything fails. The next writer then starts from what
// ClickHouse holds, so that an error and a crash have one and the same cure.
type writer struct {
	*Sink
	table
	progress *progress

	described kafka.Topic
	// stream holds the topic's ID, so that a topic that is made again is read from its start.
	stream string
	last   claim
}

// batch is the records up to ends. One with no records, and the same ends as the last, marks that as done.
type batch struct {
	records []*kgo.Record
	ends    []int64
}

func (w *writer) run(ctx context.Context) error {
	from, err := w.recover(ctx)
	if err != nil {
		return err
	}
	reader, err := newReader(w.cluster, w.table, from)
	if err != nil {
		return err
	}
	defer reader.client.Close()
	w.progress.resume(from)

	// One batch is read while the one before it is written.
	batches := make(chan batch)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(batches)
		return w.read(ctx, reader, batches)
	})
	group.Go(func() error {
		for b := range batches {
			if err := w.write(ctx, from, b); err != nil {
				return err
			}
			from = b.ends
		}
		return nil
	})
	return group.Wait()
}

func (w *writer) read(ctx context.Context, reader *reader, batches chan<- batch) error {
	for described := time.Now(); ; {
		records, err := reader.gather(ctx, idleAfter)
		if err != nil {
			return err
		}
		select {
		case batches <- batch{records: records, ends: slices.Clone(reader.next)}:
		case <-ctx.Done():
			return ctx.Err()
		}
		if time.Since(described) > describeEvery {
			described = time.Now()
			if now, err := w.cluster.Describe(ctx, w.topic); err != nil {
				return err
			} else if now.ID != w.described.ID || now.Partitions != w.described.Partitions {
				return fmt.Errorf("topic %s was made again, or has new partitions", w.topic)
			}
		}
	}
}

func (w *writer) write(ctx context.Context, from []int64, b batch) error {
	var oldest time.Time
	for _, record := range b.records {
		if oldest.IsZero() || record.Timestamp.Before(oldest) {
			oldest = record.Timestamp
		}
	}
	w.progress.begin(oldest)
	// An empty claim says that the one before is done. Without it, a quiet topic's last batch would
	// look lost once retention had deleted it.
	if !slices.Equal(from, b.ends) || !w.last.empty() {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		if err := w.claim(ctx, from, b.ends); err != nil {
			return err
		}
		if err := w.store(ctx, b.records); err != nil {
			return err
		}
	}
	if w.progress.stored(b.ends) {
		w.log.Info("the sink is writing again", "table", w.name)
	}
	return nil
}

func (w *writer) claim(ctx context.Context, starts, ends []int64) error {
	next := claim{number: w.last.number + 1, starts: starts, ends: ends}
	if err := w.db.claimAfter(ctx, w.stream, w.last, next); err != nil {
		return err
	}
	w.last = next
	return nil
}

// store inserts the records of the last claim.
func (w *writer) store(ctx context.Context, records []*kgo.Record) error {
	if err := w.step("claimed"); err != nil || len(records) == 0 {
		return err
	}
	// A repeat must hold the same rows in the same order, whichever broker answers first.
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	token := fmt.Sprintf("%s/%d/%v/%v", w.stream, w.last.number, w.last.starts, w.last.ends)
	var gaps []gap
	rows, began := 0, time.Now()
	err := w.db.insert(ctx, w.name, w.columns, token, func(batch driver.Batch) error {
		for _, record := range records {
			err := w.add(batch, record)
			if _, damaged := errors.AsType[unreadable](err); damaged && !errors.Is(err, schemas.ErrNewerFormat) {
				gaps = append(gaps, gap{kind: gapUnreadable, partition: record.Partition, offset: record.Offset, records: 1, why: err.Error()})
			} else if err != nil {
				return fmt.Errorf("topic %s, partition %d, offset %d: %w", w.topic, record.Partition, record.Offset, err)
			}
		}
		rows = batch.Rows()
		return nil
	})
	if err == nil {
		err = w.step("inserted")
	}
	if err == nil {
		err = w.report(ctx, token, gaps)
	}
	if err != nil {
		return err
	}
	w.metrics.rows.WithLabelValues(w.name).Add(float64(rows))
	w.metrics.inserts.WithLabelValues(w.name).Observe(time.Since(began).Seconds())
	return w.step("reported")
}
