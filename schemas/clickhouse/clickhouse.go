// Package clickhouse holds the ClickHouse schema: numbered migrations, and the TTLs.
//
// Any statement may run twice, or in two processes at once, so each must be safe to repeat
// (IF NOT EXISTS). That is what lets a migration survive a crash half-way with no lock to leave behind.
//
// This package is hookline's own: its API can change in any release.
package clickhouse

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"text/template"
)

//go:embed *.sql
var files embed.FS

// Layout is what differs between one server, a cluster and ClickHouse Cloud.
type Layout struct {
	// Cluster names the cluster to run DDL on. It must need no quoting.
	Cluster string
	// Replicas is set where tables must be replicated.
	Replicas bool
}

// OnCluster returns the clause that follows an object's name in DDL.
func (l Layout) OnCluster() string {
	if l.Cluster == "" {
		return ""
	}
	return "ON CLUSTER '" + l.Cluster + "'"
}

// Replicated returns the prefix for an engine's name. The engine gets no arguments, so the server chooses the
// path in Keeper.
func (l Layout) Replicated() string {
	if l.Replicas {
		return "Replicated"
	}
	return ""
}

// DeduplicationWindow is how many of a table's latest blocks ClickHouse remembers, to drop a repeated insert.
// An insert makes one block for each day that its rows cover.
const DeduplicationWindow = 10_000

// Deduplicated is the table setting that makes a repeated insert harmless.
func (l Layout) Deduplicated() string {
	if l.Replicas {
		return fmt.Sprintf("replicated_deduplication_window = %d, replicated_deduplication_window_seconds = 2592000", DeduplicationWindow)
	}
	return fmt.Sprintf("non_replicated_deduplication_window = %d", DeduplicationWindow)
}

// Migration is one file. Its version is its place among them, from 1.
type Migration struct {
	Name       string
	Statements []string
}

// Migrations returns all the migrations, in order.
func Migrations(layout Layout) []Migration {
	names, _ := fs.Glob(files, "[0-9]*.sql") // the pattern is valid
	var migrations []Migration
	for _, name := range names {
		migrations = append(migrations, Migration{Name: strings.TrimSuffix(name, ".sql"), Statements: render(name, layout)})
	}
	return migrations
}

// Ledger returns the statement that makes the table in which migrations are recorded.
func Ledger(layout Layout) string { return render("ledger.sql", layout)[0] }

// FillMentions returns the statement that indexes the events which were stored before the mentions migration.
func FillMentions(layout Layout) string { return render("fill_mentions.sql", layout)[0] }

// Retention is how many days each kind of data is kept.
type Retention struct {
	Layout
	PayloadDays, RowDays, RollupDays int
}

// Statements returns what sets the TTLs.
func (r Retention) Statements() []string { return render("retention.sql", r) }

var (
	commentLine  = regexp.MustCompile(`(?m)^--.*$`)
	statementEnd = regexp.MustCompile(`(?m);$`)
)

// render panics on a bad template: the files are compiled in, and the tests render each.
func render[Data Layout | Retention](name string, data Data) []string {
	var text strings.Builder
	if err := template.Must(template.ParseFS(files, "summaries.sql", name)).ExecuteTemplate(&text, name, data); err != nil {
		panic(fmt.Errorf("render %s: %w", name, err))
	}
	var statements []string
	for _, statement := range statementEnd.Split(commentLine.ReplaceAllString(text.String(), ""), -1) {
		statement = strings.TrimSpace(statement)
		if statement != "" {
			statements = append(statements, statement)
		}
	}
	return statements
}
