package clickhouse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/twmb/franz-go/pkg/kgo"
)

// catchUp repeats the stream's last batch, which may or may not have been inserted, and returns the
// offsets to go on from. A shard's stream that has no claim yet begins with opening.
func (w *writer) catchUp(ctx context.Context, opening claim) ([]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if _, err := w.readErasures(ctx); err != nil {
		return nil, err
	}
	if err := w.db.confirmClaim(ctx, w.stream, w.last); err != nil {
		return nil, err
	}
	first, err := w.cluster.Starts(ctx, w.topic)
	if err != nil {
		return nil, err
	}
	ends, err := w.cluster.Ends(ctx, w.topic)
	if err != nil {
		return nil, err
	}
	last := w.last
	if last.number == 0 {
		last = opening
	}
	if had := max(int(w.partitions), int(w.first())+len(last.ends), len(ends)); len(first) < had || len(ends) < len(first) {
		return nil, fmt.Errorf("topic %s is listed with %d partitions, and had %d", w.topic, min(len(first), len(ends)), max(had, len(first)))
	}
	first, ends = w.within(first), w.within(ends)
	if last.number == 0 && !w.sharded {
		first, err = w.openingOffsets(ctx, first)
		if err != nil {
			return nil, err
		}
		// With a claim from the start, retention cannot overtake the first batch unseen.
		return first, w.markDone(ctx, first)
	}
	claimedFrom, claimedTo := padded(last.starts, len(first)), padded(last.ends, len(first))
	if w.compacted {
		for p := range claimedFrom {
			claimedFrom[p] = min(max(claimedFrom[p], first[p]), ends[p])
		}
		// The last batch is read again as new records are, so one of held rows is held again.
		w.holds = last.plan.Holds.upTo(claimedFrom)
		if release := last.plan.Release; release != nil {
			w.holds = append(w.holds, holds{*release}.upTo(claimedFrom)...)
		}
		return claimedFrom, nil
	}

	from := slices.Clone(claimedTo)
	for p := range from {
		var lost gap
		switch {
		case first[p] > claimedFrom[p]:
			lost = gap{offset: claimedFrom[p], records: first[p] - claimedFrom[p], why: "Kafka deleted these before the sink had finished with them"}
			from[p] = max(from[p], first[p])
		case ends[p] < claimedTo[p]:
			// An open transaction holds the committed end back, but never below what was read before it.
			lost = gap{offset: ends[p], records: claimedTo[p] - ends[p], why: "Kafka no longer has these, which the sink had read: its log was cut back"}
			from[p], claimedTo[p] = ends[p], ends[p]
		default:
			continue
		}
		lost.kind, lost.partition = gapLost, w.first()+int32(p)
		if err := w.report(ctx, fmt.Sprintf("%s/%d/%d", w.stream, p, lost.offset), []gap{lost}); err != nil {
			return nil, err
		}
	}
	if err := w.repeat(ctx, last, claimedFrom, claimedTo); err != nil {
		return nil, err
	}
	w.holds = last.plan.Holds.upTo(from)
	return from, w.markDone(ctx, from)
}

// repeat inserts a claimed batch again. Its range, as far as Kafka still has it, is from starts to ends.
func (w *writer) repeat(ctx context.Context, last claim, starts, ends []int64) error {
	// The token is made of the ranges as they were claimed, whatever is left of them.
	token, release := w.token(last.starts, last.ends), last.plan.Release
	if release != nil {
		left := holds{*release}.upTo(ends)[0]
		token, starts, ends = w.releaseToken(*release), left.From, left.To
	}
	var records []*kgo.Record
	for record, err := range w.cluster.ScanRange(ctx, w.topic, w.inTopic(starts), w.inTopic(ends)) {
		if err != nil {
			return err
		}
		records = append(records, record)
	}
	sources, err := repeatSelection(w.privacyRules, last.plan)
	if err != nil {
		return err
	}
	b, err := w.encode(ctx, token, records, sources)
	if err != nil {
		return err
	}
	defer b.free()
	if release != nil {
		b.gaps = w.missingFrom(*release, sources)
	}
	return w.store(ctx, b)
}

// markDone stores that nothing before offsets is left to do, and which declared tables are written from there on.
func (w *writer) markDone(ctx context.Context, offsets []int64) error {
	if w.last.empty() && slices.Equal(w.last.ends, offsets) && maps.Equal(w.last.plan.Definitions, w.definitionsAt(w.last.number+1)) {
		return nil
	}
	return w.claim(ctx, claim{starts: offsets, ends: offsets, plan: batchPlan{Holds: w.holds}})
}

// The kinds of gap.
const (
	gapUnreadable = "unreadable"
	gapLost       = "lost"
)

// gap is a row of sink_gaps.
type gap struct {
	kind, why       string
	partition       int32
	offset, records int64
}

// report makes gaps known: in their table, from which an alert fires, in a metric and in the log.
func (w *writer) report(ctx context.Context, token string, gaps []gap) error {
	if len(gaps) == 0 {
		return nil
	}
	now := time.Now()
	err := w.db.insert(ctx, "sink_gaps", "at, topic, kafka_partition, kafka_offset, records, kind, error", token, func(batch driver.Batch) error {
		for _, g := range gaps {
			if err := batch.Append(now, w.topic, uint32(g.partition), uint64(g.offset), uint64(g.records), g.kind, g.why); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	var records int64
	for _, g := range gaps {
		records += g.records
	}
	first := gaps[0]
	w.metrics.gaps.WithLabelValues(w.name, first.kind).Add(float64(records))
	w.log.Error("ClickHouse lacks some records: see the sink_gaps table", "topic", w.topic, "kind", first.kind, "records", records,
		"partition", first.partition, "offset", first.offset, "error", first.why)
	return nil
}
