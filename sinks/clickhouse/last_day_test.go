package clickhouse

import (
	"os"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/harness"
	tables "github.com/hookline/hookline/schemas/clickhouse"
)

func TestEachViewThatTakesAPeriodHasAPlainTwin(t *testing.T) {
	t.Parallel()
	f := &fixture{t: t, db: open(t, configFor(harness.ClickHouse(t)))}
	f.ok(f.db.Migrate(t.Context()))
	f.expect(`SELECT name FROM system.tables WHERE database = currentDatabase() AND position(as_select, '{since:') > 0
		AND name || '_last_day' NOT IN (SELECT name FROM system.tables WHERE database = currentDatabase())`, "")
	f.ok(f.db.Exec(t.Context(), "INSERT INTO deliveries (received_at, source, count) VALUES (now() - INTERVAL 25 HOUR, 'billing', 10), (now(), 'billing', 1)"))
	// A table browser need not have hookline's database as its default.
	elsewhere := &fixture{t: t, db: open(t, configFor(harness.ClickHouse(t)))}
	elsewhere.expect("SELECT source, deliveries FROM "+f.db.options.Auth.Database+".source_summary_last_day", "billing 1")
}

func TestTheManualListsEveryTable(t *testing.T) {
	page, err := os.ReadFile("../../docs/analytics.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range tables.OwnNames() {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("docs/analytics.md does not list %s", name)
		}
	}
}
