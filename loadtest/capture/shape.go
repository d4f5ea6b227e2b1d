package capture

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/hookline/hookline/loadtest/scenario"
)

// Shape is a source's traffic over a time, from the rollups, which outlast the topic by years.
type Shape struct {
	Source       string
	Since, Until time.Time
}

const during = " WHERE source = ? AND minute >= toStartOfMinute(toDateTime(?)) AND minute < toDateTime(?)"

// Write saves it as a scenario, with a phase for each minute. It holds no payload and no ID.
func (s Shape) Write(ctx context.Context, tables clickhouse.Conn, out io.Writer) error {
	var minutes []time.Time
	var counts []uint64
	var all, duplicates, rejected, meanBytes uint64
	var types []string
	source, since, until := s.Source, max(s.Since.Unix(), 0), s.Until.Unix()
	err := errors.Join(
		tables.QueryRow(ctx, "SELECT groupArray(minute), groupArray(n), sum(n), sum(d), sum(r) FROM (SELECT minute, sum(deliveries) AS n, sum(duplicates) AS d, sum(rejected) AS r"+
			" FROM deliveries_per_minute"+during+" GROUP BY minute ORDER BY minute)", source, since, until).Scan(&minutes, &counts, &all, &duplicates, &rejected),
		tables.QueryRow(ctx, "SELECT intDivOrZero(sum(payload_bytes), sum(copies)), topKWeightedIf(10)(toString(event_type), copies, event_type != '')"+
			" FROM events_per_minute"+during, source, since, until).Scan(&meanBytes, &types))
	if err != nil {
		return fmt.Errorf("read the rollups: %w", err)
	}
	if all == 0 {
		return fmt.Errorf("the rollups hold no request to %s in that time: choose another with --since and --until", s.Source)
	}
	for i, name := range types {
		types[i] = strconv.Quote(strings.ReplaceAll(name, "$", "_")) // ${NAME} would be expanded
	}
	// Paddings are spread evenly from nothing, on top of a made-up body of about this size.
	const madeUpBytes = 500
	share := func(part uint64) float64 { return float64(part*10_000/all) / 100 }
	var text strings.Builder
	fmt.Fprintf(&text, "format: %d\ndescription: Source %s from %s UTC\narrivals: poisson\nduplicates: %g%%\nforged: %g%%\npadding: %d\ntypes: [%s]\nphases:\n",
		scenario.Format, s.Source, minutes[0].UTC().Format("2006-01-02 15:04"), share(duplicates), share(rejected), 2*(max(meanBytes, madeUpBytes)-madeUpBytes), strings.Join(types, ", "))
	for i, minute := range minutes {
		if gap := minute.Sub(minutes[max(i-1, 0)]) - time.Minute; gap > 0 {
			fmt.Fprintf(&text, "  - {duration: %.0fm, rate: 0}\n", gap.Minutes())
		}
		fmt.Fprintf(&text, "  - {duration: 1m, rate: %.4f}\n", float64(counts[i]*10_000/60)/10_000)
	}
	_, err = io.WriteString(out, text.String())
	return err
}
