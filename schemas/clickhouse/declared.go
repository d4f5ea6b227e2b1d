package clickhouse

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"
)

// Declared is a table of clickhouse.tables: a view, and the table behind it, which is called its storage.
// Its names must need no escaping.
type Declared struct {
	Layout
	Name string
	// Objects is set if a row is an object's latest state, and not an event.
	Objects bool
	Columns []DeclaredColumn
}

// DeclaredColumn is one typed column of a view.
type DeclaredColumn struct {
	// Name is the view's name for it, and Stored the storage's.
	Name, Stored  string
	Type, Comment string
	// Earlier names the stored columns that hold the same field under earlier types.
	Earlier []string
	// DecimalLimit is the least number that is too large for a decimal, and empty for any other type.
	DecimalLimit string
	// Retired is set if the config no longer has the column.
	Retired bool
}

// DeclaredMark begins the comment of each declared view and storage, and of no other table.
const DeclaredMark = "Declared in clickhouse.tables."

const (
	storagePrefix = "declared_"
	statesSuffix  = "_states"
)

// StorageName names the table behind a declared view.
func StorageName(view string, objects bool) string {
	if objects {
		return storagePrefix + view + statesSuffix
	}
	return storagePrefix + view + "_events"
}

// IsStorage reports whether a declared name is a storage's and not a view's, and if so whether it holds objects.
func IsStorage(name string) (storage, objects bool) {
	return strings.HasPrefix(name, storagePrefix), strings.HasSuffix(name, statesSuffix)
}

// BuiltInColumns lists what a declared view has before its typed columns.
func BuiltInColumns(objects bool) []string {
	if objects {
		return []string{"source", "tenant", "object_kind", "object_id", "facet", "deleted", "event_id", "event_type", "received_at", "payload_kept", "misfits"}
	}
	return []string{"source", "tenant", "event_id", "event_type", "object_id", "received_at", "payload_kept", "misfits"}
}

var createdName = regexp.MustCompile(`^CREATE (?:OR REPLACE )?(?:TABLE|VIEW|MATERIALIZED VIEW) (?:IF NOT EXISTS )?(\w+)`)

// OwnNames lists the tables and views that the migrations make.
var OwnNames = sync.OnceValue(func() (names []string) {
	statements := []string{Ledger(Layout{})}
	for _, migration := range Migrations(Layout{}) {
		statements = append(statements, migration.Statements...)
	}
	for _, statement := range statements {
		if created := createdName.FindStringSubmatch(statement); created != nil {
			names = append(names, created[1])
		}
	}
	return names
})

// IsReserved reports whether a declared table cannot have a name.
func IsReserved(name string) bool {
	return strings.HasPrefix(name, storagePrefix) || slices.Contains(OwnNames(), name)
}

// Storage is the [StorageName].
func (d Declared) Storage() string { return StorageName(d.Name, d.Objects) }

// StorageComment is the storage's comment.
func (d Declared) StorageComment() string { return DeclaredMark + " Query " + d.Name }

// ViewComment changes whenever the config needs another view.
func (d Declared) ViewComment() string {
	hash := sha256.New()
	for _, column := range d.Columns {
		if !column.Retired {
			fmt.Fprintln(hash, column.Stored)
		}
	}
	row := "event"
	if d.Objects {
		row = "object"
	}
	return fmt.Sprintf("%s One row per %s. Columns %x", DeclaredMark, row, hash.Sum(nil)[:6])
}

// CreateStorage returns the statement that makes the storage, if it is missing.
func (d Declared) CreateStorage() string { return d.render("storage") }

// AlterStorage returns the statements that give an existing storage the config's columns.
func (d Declared) AlterStorage() []string {
	return []string{d.render("add columns"), d.render("comment columns")}
}

// ReplaceView returns the statement that makes the view, in place of whatever has its name.
func (d Declared) ReplaceView() string { return d.render("view") }

// Script returns all that makes or upgrades the table. It stops if a table that is not hookline's has one of its names.
func (d Declared) Script() []string {
	return slices.Concat([]string{d.render("check names"), d.CreateStorage()}, d.AlterStorage(), []string{d.ReplaceView()})
}

// A line break is escaped too, so that a script has one statement for each line that ends in a semicolon.
var textEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`)

var declaredTemplate = template.Must(template.New("").Funcs(template.FuncMap{
	"quote": func(text string) string { return "'" + textEscaper.Replace(text) + "'" },
	"mark":  func() string { return DeclaredMark },
}).ParseFS(files, "declared.sql"))

func (d Declared) render(name string) string {
	var text strings.Builder
	if err := declaredTemplate.ExecuteTemplate(&text, name, d); err != nil {
		panic(fmt.Errorf("render %s: %w", name, err)) // the file is compiled in, and the tests render all of it
	}
	return strings.TrimSpace(text.String())
}
