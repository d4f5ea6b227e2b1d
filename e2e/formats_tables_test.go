package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/hookline/hookline/internal/harness"
)

// database is a ClickHouse database that can be saved as SQL, one statement a line. The server itself
// writes out the definitions and the rows, with the rollups' states as their bytes.
type database struct {
	t    *testing.T
	conn clickhouse.Conn
}

// list runs a query that gives one column of text.
func (d database) list(query string) (values []string) {
	d.t.Helper()
	rows, err := d.conn.Query(d.t.Context(), query)
	harness.Must(d.t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		harness.Must(d.t, rows.Scan(&value))
		values = append(values, value)
	}
	harness.Must(d.t, rows.Err())
	return values
}

func (d database) definitions(where string) []string {
	return d.list("SELECT replaceAll(create_table_query, database || '.', '') FROM system.tables WHERE database = currentDatabase() AND " + where + " ORDER BY name")
}

// insert is the statement that puts back some rows of a table, or none if there are no such rows.
func (d database) insert(table, where, settings string) []string {
	rows := d.list(fmt.Sprintf("SELECT formatRowNoNewline('Values', *) FROM %s WHERE %s", table, where))
	if len(rows) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("INSERT INTO %s SETTINGS async_insert = 0%s VALUES %s", table, settings, strings.Join(rows, ","))}
}

// save puts the views last, or the materialized ones would add the rows to the rollups again.
func (d database) save() []string {
	statements := d.definitions("engine NOT LIKE '%View'")
	for _, table := range d.list("SELECT name FROM system.tables WHERE database = currentDatabase() AND engine NOT LIKE '%View' ORDER BY name") {
		statements = append(statements, d.insert(table, "true", "")...)
	}
	return append(statements, d.definitions("engine LIKE '%View'")...)
}

// saveLastBatch gives the statements for the events table's last claim and its rows, as a sink that
// is stopped under load leaves them. The next sink repeats that batch, and only its token, which the
// server keeps as a hash, stops the rows from doubling. So the token is spelled out here.
func (d database) saveLastBatch() []string {
	const last = "rank = (SELECT max(rank) FROM sink_batches WHERE stream LIKE '%.events/%') AND stream LIKE '%.events/%'"
	token := d.list("SELECT stream || '/' || replaceAll(toString(starts) || '/' || toString(ends), ',', ' ') FROM sink_batches WHERE starts != ends AND " + last)
	if len(token) != 1 {
		d.t.Fatal("the sink had time to mark its last batch as done: write the data set on a quiet machine")
	}
	rows := d.insert("events", "kafka_offset >= (SELECT starts FROM sink_batches WHERE "+last+")[kafka_partition + 1]",
		fmt.Sprintf(", insert_deduplication_token = '%s', deduplicate_blocks_in_dependent_materialized_views = 1", token[0]))
	return append(d.insert("sink_batches", last, ""), rows...)
}

func (d database) restore(script string) {
	for statement := range strings.Lines(script) {
		if err := d.conn.Exec(d.t.Context(), strings.TrimSpace(statement)); err != nil {
			d.t.Fatalf("%.200s: %v", statement, err)
		}
	}
}
