package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// AnalystRole can read everything but payloads and what may quote them.
const AnalystRole = "hookline_analyst"

// privateColumns may hold a payload, or a part of one, in any table.
var privateColumns = []string{"payload", "headers", "response", "mentions"}

// AnalystGrants returns the GRANT statements of [AnalystRole], without their TO clause. They name
// what may be read, so that a column added later is private until they are run again.
func (db *DB) AnalystGrants(ctx context.Context) ([]string, error) {
	var objects []struct {
		Database string   `ch:"database"`
		Name     string   `ch:"name"`
		Columns  []string `ch:"columns"`
	}
	declared, err := db.declaredNames(ctx)
	if err != nil {
		return nil, err
	}
	err = db.Select(ctx, &objects, `
		SELECT t.database AS database, t.name AS name, arraySort(groupArrayIf(c.name, c.name != '')) AS columns
		FROM system.tables AS t
		LEFT JOIN (SELECT table, name FROM system.columns WHERE database = currentDatabase()) AS c ON c.table = t.name
		WHERE t.database = currentDatabase() AND t.name IN ? GROUP BY database, name ORDER BY name`, analystObjects)
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	var grants []string
	for _, object := range objects {
		columns := ""
		if public := slices.DeleteFunc(slices.Clone(object.Columns), func(column string) bool {
			return slices.Contains(privateColumns, column)
		}); len(public) < len(object.Columns) {
			columns = "(" + strings.Join(public, ", ") + ")"
		}
		grants = append(grants, fmt.Sprintf("GRANT SELECT%s ON %s.%s", columns, quoteName(object.Database), object.Name))
	}
	// A declared column is public whatever its name, and so is one that is added later.
	for _, name := range declared {
		grants = append(grants, fmt.Sprintf("GRANT SELECT ON %s.%s", quoteName(db.options.Auth.Database), quoteName(name)))
	}
	return grants, nil
}

// analystObjects leaves out the sink's own tables, and whatever else shares the database.
var analystObjects = []string{
	"deliveries", "events", "attempts", "dead_letters", "dead_letter_versions", "changes", "reconcile_runs", "sink_gaps", "status_samples",
	"deliveries_rollup", "events_rollup", "attempts_rollup", "tenant_deliveries_rollup", "tenant_attempts_rollup", "tenant_health",
	"deliveries_per_minute", "events_per_minute", "attempts_per_minute", "event_deliveries", "batch_deliveries",
	"source_summary", "source_type_summary", "processor_summary", "processor_source_summary", "processor_type_summary",
	"source_summary_last_day", "source_type_summary_last_day",
	"processor_summary_last_day", "processor_source_summary_last_day", "processor_type_summary_last_day",
	"declared_fills", "shapes", "shape_changes", "shape_state", "shape_change_versions",
}

// AnalystStatements returns what an administrator runs to make [AnalystRole].
func (db *DB) AnalystStatements(ctx context.Context) ([]string, error) {
	grants, err := db.AnalystGrants(ctx)
	if err != nil {
		return nil, err
	}
	onCluster := ""
	if db.cfg.Cluster != "" {
		onCluster = " ON CLUSTER '" + db.cfg.Cluster + "'"
	}
	statements := []string{"CREATE ROLE IF NOT EXISTS " + AnalystRole + onCluster}
	for _, grant := range grants {
		statements = append(statements, "GRANT"+onCluster+strings.TrimPrefix(grant, "GRANT")+" TO "+AnalystRole)
	}
	return statements, nil
}
