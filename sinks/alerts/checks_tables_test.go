package alerts

import (
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
	tables "github.com/hookline/hookline/schemas/clickhouse"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

func TestADeclaredTableThatClickHouseLacksIsFound(t *testing.T) {
	t.Parallel()
	a := newAlerts(t, harness.Cluster(t, harness.Kafka(t)), harness.ClickHouse(t), "{}")
	harness.Must(t, a.db.Migrate(t.Context()))
	charges := declared.Config{Preset: "stripe.charges"}
	for _, table := range (declared.Section{"made": charges, "older": charges}).Tables() {
		for _, statement := range table.Schema(tables.Layout{}, nil).Script() {
			harness.Must(t, a.db.Exec(t.Context(), statement))
		}
	}
	harness.Must(t, a.db.Exec(t.Context(), "CREATE VIEW taken AS SELECT 1"))
	wider := declared.Config{Preset: "stripe.charges", Columns: map[string]declared.ColumnConfig{"n": {Field: "json:n", Type: "Int64"}}}
	a.Tables = declared.Section{"made": charges, "older": wider, "taken": charges, "unmade": charges}
	contains(t, wantFindings(t, a.newRound(t.Context(), time.Now()), "table_missing", nil, "older", "taken", "unmade"),
		"a column is missing", "hookline did not make", "does not exist")
}
