package analytics

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/hookline/hookline/schemas"
)

// History answers the questions of the console, of `hookline events` and of `hookline doctor`. No
// answer grows with the tables: each comes from a rollup, an index on an ID, or a range of time.
type History struct {
	Conn driver.Conn
	// Sources lets a look-up find the rows of a renamed source, which keep the name that it had then.
	Sources schemas.SourceNames
}

// clause is SQL with the values of its placeholders. No text from outside is ever part of the SQL.
type clause struct {
	text string
	args []any
}

func sql(text string, args ...any) clause { return clause{text, args} }

func joined(separator string, parts ...clause) clause {
	var texts []string
	var args []any
	for _, part := range parts {
		texts, args = append(texts, part.text), append(args, part.args...)
	}
	return clause{strings.Join(texts, separator), args}
}

func where(conditions ...clause) clause {
	return joined(" AND ", append([]clause{sql("WHERE 1")}, conditions...)...)
}

// fromSource matches the rows of a source under any of its names.
func (h History) fromSource(name string) clause { return sql("source IN ?", h.Sources.All(name)) }

// instant is a time as SQL. The driver would cut a bound one to the second.
func instant(t time.Time) string {
	return fmt.Sprintf("fromUnixTimestamp64Milli(%d, 'UTC')", t.UnixMilli())
}

// The keys of the rollups' projections. A query reads one only if it names no time in any other way.
const (
	fiveMinutes = "toStartOfFiveMinutes(minute)"
	wholeHours  = "toStartOfHour(minute)"
)

// minutes bounds a rollup's key to the minutes that overlap a period.
func minutes(since, until time.Time) clause {
	return spans("minute", since.Truncate(time.Minute), until)
}

// spans bounds a key to the spans that begin in a period.
func spans(key string, since, until time.Time) clause {
	return sql(key+" >= ? AND "+key+" < ?", since.UTC(), until.Add(time.Second-1).UTC())
}

func selectAll[Row any](ctx context.Context, h History, parts ...clause) ([]Row, error) {
	rows, query := []Row{}, joined(" ", parts...)
	if err := h.Conn.Select(ctx, &rows, query.text, query.args...); err != nil {
		return nil, fmt.Errorf("query ClickHouse: %w", err)
	}
	return rows, nil
}

// ChangeRow is a start, a breaker's move, an alert or an operator's action.
type ChangeRow struct {
	At         time.Time `ch:"at" json:"at"`
	Kind       string    `ch:"kind" json:"kind"`
	Source     string    `ch:"source" json:"source"`
	Processor  string    `ch:"processor" json:"processor"`
	Actor      string    `ch:"actor" json:"actor"`
	Host       string    `ch:"host" json:"host"`
	Detail     string    `ch:"detail" json:"detail"`
	Tenant     string    `ch:"tenant" json:"tenant,omitempty"`
	EventIDs   []string  `ch:"event_ids" json:"event_ids,omitempty" doc:"Up to ten of the events that an action was for"`
	Version    string    `ch:"version" json:"version"`
	ConfigHash string    `ch:"config_hash" json:"config_hash"`
}

// Changes lists the latest changes in a period, newest first.
func (h History) Changes(ctx context.Context, since, until time.Time, limit int) ([]ChangeRow, error) {
	return h.changes(ctx, since, until, sql("ORDER BY at DESC LIMIT ?", limit))
}

// EarliestChanges lists the earliest changes in a period, newest first.
func (h History) EarliestChanges(ctx context.Context, since, until time.Time, limit int) ([]ChangeRow, error) {
	rows, err := h.changes(ctx, since, until, sql("ORDER BY at LIMIT ?", limit))
	slices.Reverse(rows)
	return rows, err
}

func (h History) changes(ctx context.Context, since, until time.Time, order clause) ([]ChangeRow, error) {
	return selectAll[ChangeRow](ctx, h, sql(`SELECT at, kind, source, tenant, processor, actor, host, detail, event_ids, version, config_hash FROM changes
		WHERE at >= `+instant(since)+` AND at <= `+instant(until)), order)
}
