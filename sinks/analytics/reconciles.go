package analytics

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/hookline/hookline/schemas"
)

// ReconcileRuns returns the latest runs of a source, or of all if it is empty, newest first.
func ReconcileRuns(ctx context.Context, db driver.Conn, source string, limit int) ([]schemas.ReconcileRun, error) {
	var runs []schemas.ReconcileRun
	err := db.Select(ctx, &runs, `
		SELECT run_id, source, started_at, finished_at, actor, window_from, window_to, checked, already_had, recovered, lost, blind, error
		FROM reconcile_runs WHERE ? IN ('', source) ORDER BY started_at DESC LIMIT ?`, source, limit)
	if err != nil {
		return nil, fmt.Errorf("read reconcile_runs: %w", err)
	}
	return runs, nil
}
