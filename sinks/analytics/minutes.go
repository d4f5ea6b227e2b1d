package analytics

import (
	"context"
	"slices"
	"time"
)

// latestMinutes asks the rollup which minutes hold the latest matches, so that a rare type or outcome
// is found without reading all that lies between.
func (h History) latestMinutes(ctx context.Context, from selection, since, until time.Time, wanted int) (clause, error) {
	// One row can count many refused requests, so a minute that has any is only sure to have one row.
	rows := "sum(" + from.count + ")"
	if from.table == "deliveries" && from.count != "accepted" {
		rows = "1"
	}
	starts, left, latest := []int64{0}, int64(wanted), slices.MinFunc([]time.Time{until, time.Now()}, time.Time.Compare)
	// It looks further back only while the page is not full.
	for back := 2 * time.Hour; left > 0 && until.After(since); back *= 12 {
		start := since
		if back < longestLookBack && latest.Add(-back).After(since) {
			start = latest.Add(-back).Truncate(time.Minute)
		}
		busy, err := selectAll[struct {
			Minute time.Time `ch:"minute"`
			Rows   int64     `ch:"rows"`
		}](ctx, h, sql("SELECT minute, toInt64("+rows+") AS rows FROM "+from.table+"_rollup"),
			from.inRollup(start, until), sql("GROUP BY minute ORDER BY minute DESC LIMIT ?", left+1))
		if err != nil {
			return clause{}, err
		}
		for i := 0; i < len(busy) && left > 0; i++ {
			// The first minute may be cut by until, so its rows are not counted.
			starts = append(starts, busy[i].Minute.Unix())
			if len(starts) > 2 {
				left -= busy[i].Rows
			}
		}
		until = start
	}
	return sql("toStartOfMinute("+from.time+") IN ?", starts), nil
}

// longestLookBack is the default life of a row. Past it, all that is left is read at once.
const longestLookBack = 90 * 24 * time.Hour

// earliestMinutes is [History.latestMinutes] for a search that goes forward in time.
func earliestMinutes(from selection, since, until time.Time, wanted int) clause {
	// The first minute may be cut by since, so it may have no match.
	return joined(" ", sql("toStartOfMinute("+from.time+") IN (SELECT DISTINCT minute FROM "+from.table+"_rollup"),
		from.inRollup(since, until), sql("ORDER BY minute LIMIT ?)", wanted+1))
}

// inRollup is the WHERE clause for the rollup's minutes that have a match.
func (s selection) inRollup(since, until time.Time) clause {
	return where(append([]clause{minutes(since, until), sql(s.count + " > 0")}, s.rollupKeys...)...)
}
