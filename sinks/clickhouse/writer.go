package clickhouse

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/kafka"
)

const (
	// writeTimeout is far above what a batch takes.
	writeTimeout = 2 * time.Minute
	// idleAfter is the silence after which the last batch is marked as done.
	idleAfter = 5 * time.Second
)

// writer copies one shard of a topic to one table until anything fails. The next writer then starts from what
// ClickHouse holds, so that an error and a crash have one and the same cure.
type writer struct {
	*Sink
	*duty

	// inserts is where batches are sent.
	inserts *DB
	spare   spare
	// whole is the stream of the whole topic, and stream the one in use: a shard's own if sharded.
	whole, stream string
	sharded       bool
	last          claim
	window        window
}

func (w *writer) run(ctx context.Context) (err error) {
	if w.inserts, err = w.db.forBatches(); err != nil {
		return err
	}
	defer w.inserts.Close()
	w.spare = make(spare, 2) // one batch is encoded while another is sent
	from, err := w.recover(ctx)
	if err != nil {
		return err
	}
	reader, err := newReader(w.cluster, w.table, w.first(), from)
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
	for wasHeld := false; ; {
		held, err := w.held(ctx)
		if err != nil {
			return err
		}
		if held && !wasHeld {
			w.log.Warn("the sink waits for a shard that has not finished its batch", "table", w.name, "shard", w.shard)
		}
		wasHeld = held
		began, starts := time.Now(), slices.Clone(reader.next)
		// A writer that is held still marks its own batch as done, or two could wait for each other.
		var records []*kgo.Record
		if !held {
			if records, err = reader.gather(ctx, idleAfter); err != nil {
				return err
			}
		}
		b, err := w.encode(ctx, starts, slices.Clone(reader.next), records)
		if err != nil {
			return err
		}
		rest := w.pace(b.blocks)
		if held {
			rest = time.Second
		}
		select {
		case batches <- b:
		case <-ctx.Done():
			b.release()
			return ctx.Err()
		}
		if !kafka.Sleep(ctx, rest-time.Since(began)) {
			return ctx.Err()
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
		w.log.Info("the sink is writing again", "table", w.name, "shard", w.shard)
	}
	return nil
}

func (w *writer) claim(ctx context.Context, starts, ends []int64) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	next := claim{number: w.last.number + 1, starts: starts, ends: ends}
	if err := w.db.claimAfter(ctx, w.stream, w.last, next); err != nil {
		return err
	}
	w.last = next
	return nil
}
