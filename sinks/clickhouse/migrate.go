package clickhouse

import (
	"context"
	"fmt"
	"strings"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	tables "github.com/hookline/hookline/schemas/clickhouse"
)

// oldestServer is the first long-term release with projections as indexes.
var oldestServer = proto.Version{Major: 26, Minor: 3}

// migrateTimeout allows for DDL on a cluster, which waits 3 minutes for a replica.
const migrateTimeout = 10 * time.Minute

// Migrate creates or upgrades the database and its tables, and sets their TTLs. Any number of
// processes may run it at once: each runs every statement that is not recorded as done, in order,
// and every statement is safe to repeat.
func (db *DB) Migrate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, migrateTimeout)
	defer cancel()
	db.replicas.replicated.Store(nil) // the database may have been made again
	layout, err := db.prepare(ctx)
	if err != nil {
		return err
	}
	var version uint32
	var ttls string
	if err := db.QueryRow(ctx, "SELECT max(version), argMaxIf(name, applied_at, schema_migrations.version = 0) FROM schema_migrations").Scan(&version, &ttls); err != nil {
		return fmt.Errorf("read schema_migrations: %w", err)
	}
	migrations := tables.Migrations(layout)
	// A later release's migrations only add, so that this one can go on writing during its rollout.
	for ; int(version) < len(migrations); version++ {
		if err := db.apply(ctx, version+1, migrations[version]); err != nil {
			return err
		}
	}
	retention := db.cfg.Retention.migration(layout, int(version))
	if retention.Name == ttls || int(version) > len(migrations) {
		return nil
	}
	if ttls == "" { // no sink has written yet, so there is no part to bring up to date
		ctx = ch.Context(ctx, ch.WithSettings(ch.Settings{"materialize_ttl_after_modify": 0}))
	}
	var unindexed bool
	if err := db.QueryRow(ctx, mentionsAreNew).Scan(&unindexed); err != nil {
		return fmt.Errorf("read schema_migrations: %w", err)
	}
	// This comes last, since a change of TTLs waits for earlier mutations, and the sink would wait with it.
	if unindexed {
		retention.Statements = append(retention.Statements, tables.FillMentions(layout))
	}
	return db.apply(ctx, 0, retention)
}

// mentionsAreNew is true until the TTLs have been recorded once after the migration that added events.mentions.
const mentionsAreNew = "SELECT toBool(maxIf(applied_at, endsWith(name, '_mentions')) > maxIf(applied_at, version = 0)) FROM schema_migrations"

// prepare makes the database and the table of migrations, and finds which engines to use.
func (db *DB) prepare(ctx context.Context) (tables.Layout, error) {
	layout := tables.Layout{Cluster: db.cfg.Cluster}
	err := db.Check(ctx)
	if HasCode(err, unknownDatabase) {
		err = db.createDatabase(ctx, layout)
	}
	if err != nil {
		return layout, err
	}
	server, err := db.ServerVersion()
	if err != nil {
		return layout, err
	}
	if !proto.CheckMinVersion(oldestServer, server.Version) {
		return layout, fmt.Errorf("ClickHouse is version %s: upgrade it to %d.%d or later", server.Version, oldestServer.Major, oldestServer.Minor)
	}
	var engine string
	if err := db.QueryRow(ctx, "SELECT engine FROM system.databases WHERE name = currentDatabase()").Scan(&engine); err != nil {
		return layout, fmt.Errorf("look up the database's engine: %w", err)
	}
	layout = layoutFor(engine, db.cfg.Cluster)
	// Even IF NOT EXISTS takes the right to create, which a user whose tables others made lacks.
	var exists uint8
	if err := db.QueryRow(ctx, "EXISTS TABLE schema_migrations").Scan(&exists); err == nil && exists == 1 {
		return layout, nil
	}
	if err := db.Exec(ctx, tables.Ledger(layout)); err != nil {
		return layout, fmt.Errorf("create schema_migrations: %w", err)
	}
	return layout, nil
}

// layoutFor chooses by the database's engine. Replicated and Cloud's Shared spread DDL themselves,
// and Cloud turns a Replicated table engine into its own.
func layoutFor(databaseEngine, cluster string) tables.Layout {
	if databaseEngine == "Replicated" || databaseEngine == "Shared" {
		return tables.Layout{Replicas: true}
	}
	return tables.Layout{Cluster: cluster, Replicas: cluster != ""}
}

func (db *DB) createDatabase(ctx context.Context, layout tables.Layout) error {
	options := *db.options
	options.Auth.Database = "system"
	conn, err := ch.Open(&options)
	if err != nil {
		return err
	}
	defer conn.Close()
	name := db.options.Auth.Database
	if err := conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+quoteName(name)+" "+layout.OnCluster()); err != nil {
		return fmt.Errorf("ClickHouse has no database %s, and making it failed: %w: make it, or fix clickhouse.url", name, err)
	}
	return nil
}

func (db *DB) apply(ctx context.Context, version uint32, migration tables.Migration) error {
	for i, statement := range migration.Statements {
		if err := db.execDDL(ctx, statement); err != nil {
			return fmt.Errorf("ClickHouse migration %q, statement %d: %w", migration.Name, i+1, err)
		}
	}
	if err := db.Exec(ctx, "INSERT INTO schema_migrations (version, name) SELECT ?, ?", version, migration.Name); err != nil {
		return fmt.Errorf("record ClickHouse migration %q: %w", migration.Name, err)
	}
	return nil
}

var nameEscaper = strings.NewReplacer(`\`, `\\`, "`", "\\`")

func quoteName(name string) string { return "`" + nameEscaper.Replace(name) + "`" }
