package clickhouse

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/sinks/clickhouse/shapes"
)

const (
	// writeTimeout is far above what a batch takes.
	writeTimeout = 2 * time.Minute
	// idleAfter is the silence after which the last batch is marked as done.
	idleAfter = 5 * time.Second
	// releaseInterval is long enough to take what the reader has fetched meanwhile.
	releaseInterval = 20 * time.Millisecond
)

// writer copies one shard of a topic to one table until anything fails. The next writer then starts from what
// ClickHouse holds, so that an error and a crash are recovered from in the same way.
type writer struct {
	*Sink
	*shardTask

	// inserts is where batches are sent.
	inserts    *DB
	columnPool columnPool
	// topicStream is the stream of the whole topic. stream is the one in use, which is the shard's own if sharded is set.
	topicStream, stream string
	sharded             bool
	last                claim
	window              window
	holdState
	declaredState
	// shapes is nil until a batch has an event to learn from.
	shapes *shapes.Tracker
	// released is set if the latest batch was of held rows.
	released bool
}

func (w *writer) run(ctx context.Context) (err error) {
	w.inserts, err = w.db.forBatches()
	if err != nil {
		return err
	}
	defer w.inserts.Close()
	w.columnPool = make(columnPool, 2) // one batch is encoded while another is sent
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
	fills := w.newFills()
	group.Go(func() error {
		runFills(ctx, fills)
		return nil
	})
	group.Go(func() error { return w.awaitUnmade(ctx) })
	group.Go(func() error { return w.awaitDropped(ctx) })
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
	for waited := false; ; {
		mustWait, err := w.mustWait(ctx)
		if err != nil {
			return err
		}
		if mustWait && !waited {
			w.log.Warn("the sink waits for a shard that has not finished its batch", "table", w.name, "shard", w.shard)
		}
		waited = mustWait
		began := time.Now()
		// A writer that must wait still marks its own batch as done, or two could wait for each other.
		b, err := w.next(ctx, reader, mustWait)
		if err != nil {
			return err
		}
		if err := w.reviewHolds(ctx); err != nil {
			b.free()
			return err
		}
		b.waiting = w.waiting
		rest := w.minInterval(b.blocks)
		if mustWait {
			rest = time.Second
		}
		select {
		case batches <- b:
		case <-ctx.Done():
			b.free()
			return ctx.Err()
		}
		if !retry.Sleep(ctx, rest-time.Since(began)) {
			return ctx.Err()
		}
	}
}

// next makes the next batch, which is empty if the writer must wait. Held rows that can be written take
// turns with new records, so that neither keeps the other waiting.
func (w *writer) next(ctx context.Context, reader *reader, mustWait bool) (*batch, error) {
	starts, idle := slices.Clone(reader.next), idleAfter
	releasable := slices.IndexFunc(w.holds, w.releasable)
	w.released = releasable >= 0 && !w.released && !mustWait
	if w.released {
		return w.release(ctx, releasable, starts)
	}
	if releasable >= 0 {
		idle = releaseInterval
	}
	var records []*kgo.Record
	if !mustWait {
		var err error
		records, err = reader.gather(ctx, idle)
		if err != nil {
			return nil, err
		}
	}
	ends, sources := slices.Clone(reader.next), newSelection(w.privacyRules, w.privacyRules.lacks)
	b, err := w.encode(ctx, w.token(starts, ends), records, sources)
	if err != nil {
		return nil, err
	}
	w.holds = w.holds.after(sources, starts, ends)
	b.starts, b.ends = starts, ends
	b.plan = batchPlan{Redact: sources.redactions(), Skipped: sources.skippedSources(), Holds: w.holds}
	return b, nil
}

func (w *writer) write(ctx context.Context, b *batch) error {
	defer b.free()
	if b.plan.Release == nil { // held rows are old, and the sink is not behind for that
		w.progress.begin(b.oldest)
	}
	next := claim{starts: b.starts, ends: b.ends, plan: b.plan}
	// An empty claim says that the one before is done. Without it, a quiet topic's last batch would
	// look lost once retention had deleted it.
	if !next.empty() || !w.last.empty() {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		// A quiet writer saves all. It does so while its last claim is open, so that an erasure waits for it.
		if next.empty() {
			if err := w.saveShapes(ctx, true); err != nil {
				return err
			}
		}
		if err := w.claim(ctx, next); err != nil {
			return err
		}
		if err := w.store(ctx, b); err != nil {
			return err
		}
	}
	w.progress.hold(b.waiting)
	if w.progress.stored(b.ends) {
		w.log.Info("the sink is writing again", "table", w.name, "shard", w.shard)
	}
	return nil
}

// claim gives next its number, and stores it.
func (w *writer) claim(ctx context.Context, next claim) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	next.number = w.last.number + 1
	next.plan.Definitions = w.definitionsAt(next.number)
	if err := w.db.claimAfter(ctx, w.stream, w.last, next); err != nil {
		return err
	}
	w.last = next
	return nil
}
