package clickhouse

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/harness"
	tables "github.com/hookline/hookline/schemas/clickhouse"
)

func TestMigrationsRunAtOnceAndAgain(t *testing.T) {
	t.Parallel()
	cfg := configFor(harness.ClickHouse(t) + "_absent")
	var group errgroup.Group
	for range 4 {
		db := open(t, cfg)
		group.Go(func() error { return db.Migrate(t.Context()) })
	}
	f := &fixture{t: t, db: open(t, cfg)}
	f.ok(group.Wait())
	// As after a crash just before each was recorded.
	f.ok(f.db.Exec(t.Context(), "TRUNCATE TABLE schema_migrations"))
	f.ok(f.db.Migrate(t.Context()))
	f.ok(f.db.Migrate(t.Context()))
	f.await("SELECT count(), uniqExact(version), min(version) FROM schema_migrations", fmt.Sprintf("%d %[1]d 0", len(tables.Migrations(tables.Layout{}))+1))
	f.await(`SELECT table, name FROM system.columns WHERE database = currentDatabase() AND comment = ''
		AND table IN (SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree')`, "")
}

func TestAChangeOfRetentionReachesOldRows(t *testing.T) {
	t.Parallel()
	cfg := configFor(harness.ClickHouse(t))
	f := &fixture{t: t, db: open(t, cfg)}
	f.ok(f.db.Migrate(t.Context()))
	f.ok(f.db.Exec(t.Context(), "INSERT INTO events (received_at, event_id, payload) SELECT now() - toIntervalDay(age), toString(age), 'x' FROM (SELECT arrayJoin([1, 5, 20]) AS age)"))
	f.await("SELECT event_id, payload FROM events ORDER BY received_at DESC", "1 x|5 x|20 x")
	cfg.Retention.Payloads, cfg.Retention.Rows = 2*day, 10*day
	f.ok(open(t, cfg).Migrate(t.Context()))
	f.ok(f.db.Exec(t.Context(), "OPTIMIZE TABLE events FINAL"))
	f.await("SELECT event_id, payload FROM events ORDER BY received_at DESC", "1 x|5 ")
	f.await("SELECT event_id FROM events WHERE event_id = '5'", "5")
	f.await("SELECT sum(copies) FROM events_per_minute", "3")
}

// No replicated server runs here, so this checks the choice of engines and that ClickHouse parses the DDL.
func TestReplicatedSetUpsGetReplicatedEngines(t *testing.T) {
	t.Parallel()
	db := open(t, configFor(harness.ClickHouse(t)))
	for engine, cluster := range map[string]string{"Replicated": "ignored", "Shared": "", "Atomic": "{cluster}"} {
		layout := layoutFor(engine, cluster)
		statements := append(tables.Retention{Layout: layout}.Statements(), tables.Ledger(layout), tables.FillMentions(layout))
		for _, migration := range tables.Migrations(layout) {
			statements = append(statements, migration.Statements...)
		}
		for _, statement := range statements {
			unreplicated := strings.HasPrefix(statement, "CREATE TABLE") && !regexp.MustCompile(`ENGINE = Replicated\w*MergeTree`).MatchString(statement)
			if unreplicated || strings.Contains(statement, "non_replicated") || strings.Contains(statement, "ON CLUSTER") != (engine == "Atomic") {
				t.Errorf("for a database of engine %s: %s", engine, statement)
			}
			if err := db.Exec(t.Context(), "SELECT formatQuery(?)", statement); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestLookUpsByEventAndObjectReadLittle(t *testing.T) {
	t.Parallel()
	f := &fixture{t: t, db: open(t, configFor(harness.ClickHouse(t)))}
	f.ok(f.db.Migrate(t.Context()))
	for table, at := range map[string]string{"events": "received_at", "attempts": "at"} {
		f.ok(f.db.Exec(t.Context(), "INSERT INTO "+table+" ("+at+", event_id, object_id) SELECT today(), hex(sipHash64(number)), hex(sipHash64(number)) FROM numbers(100000)"))
		for _, column := range []string{"event_id", "object_id"} {
			var read uint64
			ctx := withRowsRead(t.Context(), &read)
			found, err := text(ctx, f.db, "SELECT source, "+column+" != '' FROM "+table+" WHERE "+column+" = hex(sipHash64(toUInt64(777)))")
			if err != nil || found != " 1" || read == 0 || read > 20_000 {
				t.Errorf("%s by %s gave %q from %d rows: %v", table, column, found, read, err)
			}
		}
	}
}

func withRowsRead(ctx context.Context, read *uint64) context.Context {
	return ch.Context(ctx, ch.WithProgress(func(p *ch.Progress) { *read += p.Rows }))
}

func TestTheTablesOfAnEarlierReleaseComeToSyncTheirInserts(t *testing.T) {
	t.Parallel()
	f := &fixture{t: t, db: open(t, configFor(harness.ClickHouse(t)))}
	layout, err := f.db.prepare(t.Context())
	f.ok(err)
	for i, migration := range tables.Migrations(layout)[:5] {
		f.ok(f.db.apply(t.Context(), uint32(i+1), migration))
	}
	f.ok(f.db.Migrate(t.Context()))
	// A migration that is not recorded only runs again.
	f.await(`SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'
		AND NOT (engine_full LIKE '%fsync_after_insert = 1%' AND engine_full LIKE '%fsync_part_directory = 1%')`, "schema_migrations")
}
