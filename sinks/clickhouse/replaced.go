package clickhouse

import (
	"context"
	"fmt"
	"strings"
)

// gapReplaced is the kind of gap that a lost topic leaves. Nobody knows how many records it has.
const gapReplaced = "replaced"

// openingOffsets says where a new stream begins, given the first offsets of its topic. If the table was filled
// from an earlier topic of this name, it reports the gap between the two, and passes over the records that a
// mirror copied from that one, which would be counted twice.
func (w *writer) openingOffsets(ctx context.Context, first []int64) ([]int64, error) {
	topic, err := w.cluster.Describe(ctx, w.topic)
	if err != nil {
		return nil, err
	}
	before, after, _ := strings.Cut(w.stream, topic.ID)
	var earlier uint64
	err = w.db.latest("sink_batches").QueryRow(ctx, "SELECT count() FROM sink_batches WHERE startsWith(stream, ?) AND endsWith(stream, ?) AND position(stream, ?) = 0",
		before, after, topic.ID).Scan(&earlier)
	if err != nil {
		return nil, fmt.Errorf("read sink_batches: %w", err)
	}
	if earlier == 0 {
		return first, nil
	}
	recovery, err := w.cluster.Recovery(ctx)
	if err != nil {
		return nil, err
	}
	copied := recovery.Copied[w.topic+"/"+topic.ID]
	for p := range min(len(first), len(copied)) {
		first[p] = max(first[p], copied[p])
	}
	why := "the topic was replaced, and the table lacks what the sink had not stored from the old one"
	if recovery.At.IsZero() {
		why += ". If the cluster was lost, run `hookline recover`: see docs/guides/losing-a-cluster.md"
	}
	return first, w.report(ctx, w.stream+"/replaced", []gap{{kind: gapReplaced, why: why}})
}
