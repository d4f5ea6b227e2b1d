package clickhouse

import (
	"fmt"
	"strings"

	tables "github.com/hookline/hookline/schemas/clickhouse"
)

// Script is the SQL that [DB.Migrate] runs on an empty database, for owners who run it themselves.
// It records itself, so that hookline then needs only SELECT and INSERT. It is safe to run again.
func Script(cfg Config) string {
	layout := layoutFor("", cfg.Cluster)
	var text strings.Builder
	text.WriteString("-- ClickHouse. Run this in hookline's database, then: GRANT SELECT, INSERT ON <database>.* TO <user>\n")
	if layout.Replicas {
		text.WriteString("-- With replicas, also: GRANT SYSTEM SYNC REPLICA ON <database>.* TO <user>\n")
	}
	text.WriteString(tables.Ledger(layout) + ";\n")
	write := func(version int, migration tables.Migration) {
		for _, statement := range migration.Statements {
			text.WriteString(statement + ";\n")
		}
		fmt.Fprintf(&text, "INSERT INTO schema_migrations (version, name) SELECT %d, '%s';\n", version, migration.Name)
	}
	migrations := tables.Migrations(layout)
	for i, migration := range migrations {
		write(i+1, migration)
	}
	write(0, cfg.Retention.migration(layout, len(migrations)))
	for _, table := range cfg.Tables.Tables() {
		for _, statement := range table.Schema(layout, nil).Script() {
			text.WriteString(statement + ";\n")
		}
	}
	return text.String()
}

// migration sets the TTLs. Its name changes whenever they must be set again.
func (r Retention) migration(layout tables.Layout, version int) tables.Migration {
	days := tables.Retention{Layout: layout, PayloadDays: int(r.Payloads / day), RowDays: int(r.Rows / day), RollupDays: int(r.Rollups / day)}
	return tables.Migration{
		Name:       fmt.Sprintf("payloads %dd, rows %dd, rollups %dd, schema %d", days.PayloadDays, days.RowDays, days.RollupDays, version),
		Statements: days.Statements(),
	}
}
