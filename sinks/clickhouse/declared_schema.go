package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	tables "github.com/hookline/hookline/schemas/clickhouse"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

// MigrateDeclared makes or upgrades the tables of clickhouse.tables, after [DB.Migrate]. It drops nothing.
func (db *DB) MigrateDeclared(ctx context.Context) error {
	var errs []error
	for _, table := range db.cfg.Tables.Tables() {
		errs = append(errs, db.migrateTable(ctx, table))
	}
	return errors.Join(errs...)
}

// storedTable is what ClickHouse has of a declared table.
type storedTable struct {
	// storageID and viewComment are empty where the storage or the view is missing.
	storageID, viewComment string
	// present has the config's columns that the storage has, and retired its others.
	present, retired []declared.Column
	// current is set if the storage has every column as the config declares it.
	current bool
}

var errNameTaken = errors.New("the database has a table of that name which hookline did not make: rename one of the two")

func (db *DB) inspect(ctx context.Context, table *declared.Table) (stored storedTable, err error) {
	var found []struct {
		Name    string `ch:"name"`
		ID      string `ch:"id"`
		Comment string `ch:"comment"`
	}
	err = db.Select(ctx, &found, "SELECT name, toString(uuid) AS id, comment FROM system.tables WHERE database = currentDatabase() AND name IN (?, ?)",
		table.Name, table.Storage())
	if err != nil {
		return stored, err
	}
	for _, one := range found {
		switch {
		case !strings.HasPrefix(one.Comment, tables.DeclaredMark):
			return stored, fmt.Errorf("%s: %w", one.Name, errNameTaken)
		case one.Name == table.Name:
			stored.viewComment = one.Comment
		default:
			stored.storageID = one.ID
		}
	}
	columns, err := db.declaredColumns(ctx, table.Storage())
	stored.current = true
	for _, wanted := range table.Columns {
		at := slices.IndexFunc(columns, func(c declared.Column) bool { return c.StoredName() == wanted.StoredName() })
		stored.current = stored.current && at >= 0 && columns[at].Field == wanted.Field
		if at >= 0 {
			stored.present, columns = append(stored.present, wanted), slices.Delete(columns, at, at+1)
		}
	}
	stored.retired = columns
	return stored, err
}

// DeclaredFault says what ClickHouse lacks of a table and what to do, or returns "" if it has the table as declared.
func (db *DB) DeclaredFault(ctx context.Context, table *declared.Table) (string, error) {
	const remedy = ": run `hookline migrate`, which makes it or says why it cannot"
	stored, err := db.inspect(ctx, table)
	switch {
	case errors.Is(err, errNameTaken):
		return err.Error(), nil
	case err != nil:
		return "", fmt.Errorf("look up the table %s: %w", table.Name, err)
	case stored.storageID == "" || stored.viewComment == "":
		return "it does not exist" + remedy, nil
	case !stored.current:
		return "a column is missing or reads another field" + remedy, nil
	}
	return "", nil
}

// declaredColumns lists the typed columns of a storage, oldest first.
func (db *DB) declaredColumns(ctx context.Context, storage string) ([]declared.Column, error) {
	var found []struct {
		Name    string `ch:"name"`
		Comment string `ch:"comment"`
	}
	err := db.Select(ctx, &found, "SELECT name, comment FROM system.columns WHERE database = currentDatabase() AND table = ? ORDER BY position", storage)
	var columns []declared.Column
	for _, one := range found {
		if column, ok := declared.ParseColumn(one.Name, one.Comment); ok {
			columns = append(columns, column)
		}
	}
	return columns, err
}

// migrateTable runs no DDL on a table that is up to date, so that a user with no right to it can write the table.
func (db *DB) migrateTable(ctx context.Context, table *declared.Table) error {
	ctx, cancel := context.WithTimeout(ctx, migrateTimeout)
	defer cancel()
	stored, err := db.inspect(ctx, table)
	if err != nil {
		return fmt.Errorf("clickhouse.tables.%s: %w", table.Name, err)
	}
	layout, err := db.prepare(ctx)
	if err != nil {
		return err
	}
	schema := table.Schema(layout, stored.retired)
	var statements []string
	if stored.storageID == "" {
		statements = append(statements, schema.CreateStorage())
	}
	// A sink with another config may be making the storage at this moment, so a new one is altered too.
	if !stored.current {
		statements = append(statements, schema.AlterStorage()...)
	}
	if !stored.current || stored.viewComment != schema.ViewComment() {
		statements = append(statements, schema.ReplaceView())
	}
	for _, statement := range statements {
		err := db.execDDL(ctx, statement)
		if HasCode(err, accessDenied) {
			err = fmt.Errorf("%w: have the database's owner run what hookline migrate --print=ddl prints", err)
		}
		if err != nil {
			return fmt.Errorf("clickhouse.tables.%s: %w", table.Name, err)
		}
	}
	return nil
}

// encoderFor prepares to write as much of a table as ClickHouse has. It returns nil if that is nothing.
func (db *DB) encoderFor(ctx context.Context, table *declared.Table) (*declared.Encoder, error) {
	ctx, cancel := context.WithTimeout(ctx, migrateTimeout)
	defer cancel()
	stored, err := db.inspect(ctx, table)
	if errors.Is(err, errNameTaken) || err == nil && stored.storageID == "" {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("look up %s: %w", table.Storage(), err)
	}
	var retired []declared.Retired
	for _, column := range stored.retired {
		var until time.Time
		query := "SELECT max(received_at) FROM " + table.Storage() + " WHERE " + column.HasValue()
		if err := db.latest(table.Storage()).QueryRow(ctx, query).Scan(&until); err != nil {
			return nil, fmt.Errorf("read %s: %w", table.Storage(), err)
		}
		retired = append(retired, declared.Retired{Column: column, Until: until})
	}
	return table.Encoder(stored.storageID, stored.present, retired), nil
}

// declaredNames lists the views and storages of declared tables, with those that the config no longer has.
func (db *DB) declaredNames(ctx context.Context) ([]string, error) {
	var names []string
	err := db.QueryRow(ctx, "SELECT arraySort(groupArray(name)) FROM system.tables WHERE database = currentDatabase() AND startsWith(comment, ?)",
		tables.DeclaredMark).Scan(&names)
	if err != nil {
		return nil, fmt.Errorf("list the declared tables: %w", err)
	}
	return names, nil
}
