package alerts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// SinkHeld says which rows the sink holds because its config lacks their source, and the ways out. It
// returns "" if there are none.
func SinkHeld(ctx context.Context, cluster *kafka.Cluster) (string, error) {
	offsets, err := cluster.GroupOffsets(ctx, cluster.Topics.JobGroup(schemas.SinkJob))
	if err != nil {
		return "", fmt.Errorf("read the sink's offsets: %w", err)
	}
	rows := map[string]int{}
	for _, offset := range offsets.Sorted() {
		status, _ := schemas.ParsePartitionStatus(offset.Metadata) // only a shard's first partition has one
		for _, held := range status.Held {
			rows[held.Source] += int(held.Events)
		}
	}
	if len(rows) == 0 {
		return "", nil
	}
	sources := slices.Sorted(maps.Keys(rows))
	var parts []string
	for _, source := range sources {
		parts = append(parts, english.Plural(rows[source], "row", "")+" from "+source)
	}
	name := "NAME"
	if len(sources) == 1 {
		name = sources[0]
	}
	return fmt.Sprintf("the sink holds %s, which its config lacks, so ClickHouse does not have them yet. Add the source to the sink's config; "+
		"if it was renamed, put `renamed_from: %s` on the new source; if it is gone for good, forget it on the console's Sources page or with `hookline sources forget %[2]s`",
		english.WordSeries(parts, "and"), name), nil
}

// heldAnywhere has an alert for each processor that holds events, and one for the sink.
func heldAnywhere(ctx context.Context, in *checkInput) ([]finding, error) {
	found, processorsErr := perProcessor(eventsHeld)(ctx, in)
	summary, sinkErr := SinkHeld(ctx, in.cluster)
	if summary != "" {
		found = append(found, finding{Subject: Subject{Key: "sink"}, summary: summary})
	}
	return found, errors.Join(processorsErr, sinkErr)
}
