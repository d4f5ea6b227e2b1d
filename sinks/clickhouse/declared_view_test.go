package clickhouse

import (
	"testing"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

// declareObjects makes the table latest with one column n, and runs no sink.
func declareObjects(t *testing.T, cfg Config, columnType string) *fixture {
	t.Helper()
	cfg.Tables = declared.Section{"latest": {Row: "object", Columns: jsonColumns(map[string]string{"n": columnType})}}
	f := &fixture{t: t, db: open(t, cfg)}
	f.ok(f.db.MigrateDeclared(t.Context()))
	return f
}

func TestAnOlderValueBecomesADecimalOnlyIfItFits(t *testing.T) {
	t.Parallel()
	cfg := configFor(harness.ClickHouse(t))
	f := declareObjects(t, cfg, "String")
	f.ok(f.db.Exec(t.Context(), `INSERT INTO declared_latest_states (object_id, n__String) VALUES
		('a', '1.239'), ('b', '100'), ('c', '-99.990'), ('d', 'x'), ('e', '7'), ('f', '-100')`))
	f = declareObjects(t, cfg, "Decimal(4, 2)")
	f.expect(shown("n", "latest ORDER BY object_id"), "-|-|-99.99|-|7|-")
}

func TestFindingOneObjectReadsFewOfItsTablesRows(t *testing.T) {
	t.Parallel()
	f := declareObjects(t, configFor(harness.ClickHouse(t)), "Int64")
	f.ok(f.db.Exec(t.Context(), "INSERT INTO declared_latest_states (object_id, n__Int64) SELECT toString(number), number FROM numbers(50000)"))
	f.expect("SELECT n, deleted FROM latest WHERE object_id = '7' SETTINGS max_rows_to_read = 30000, use_skip_indexes_on_data_read = 0", "7 false")
}
