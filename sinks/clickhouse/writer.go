package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/kafka"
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

	// One batch is read and encoded while the one before it is written.
	batches := make(chan *batch)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(batches)
		return w.read(ctx, reader, batches)
	})
	group.Go(func() error {
		for b := range batches {
			if err := w.write(ctx, b); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (w *writer) read(ctx context.Context, reader *reader, batches chan<- *batch) error {
	for described := time.Now(); ; {
		starts := slices.Clone(reader.next)
		records, err := reader.gather(ctx, idleAfter)
		if err != nil {
			return err
		}
		b, err := w.encode(ctx, starts, slices.Clone(reader.next), records)
		if err != nil {
			return err
		}
		select {
		case batches <- b:
		case <-ctx.Done():
			b.release()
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

func (w *writer) write(ctx context.Context, b *batch) error {
	defer b.release()
	w.progress.begin(b.oldest)
	// An empty claim says that the one before is done. Without it, a quiet topic's last batch would
	// look lost once retention had deleted it.
	if !slices.Equal(b.starts, b.ends) || !w.last.empty() {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		if err := w.claim(ctx, b.starts, b.ends); err != nil {
			return err
		}
		if err := w.store(ctx, b); err != nil {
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
