package clickhouse

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
)

const (
	// eraseTimeout replaces the driver's five minutes, since a mutation sends nothing until it ends.
	eraseTimeout = 12 * time.Hour
	// rowsPerMutation keeps a statement, at up to 175 bytes a row, under ClickHouse's 256 KiB.
	rowsPerMutation = 1400

	unknownTable = 60
	accessDenied = 497
)

// erasableRow is what an erasure reads of a row.
type erasableRow struct {
	// hash is equal for the rows that an erasure treats alike. Statements name rows by it, because
	// ClickHouse logs statements, and an ID may be the value.
	hash             uint64
	event            schemas.Event
	hasContent       bool
	content, remarks []string
}

func orEmpty(column string) string { return cmp.Or(column, "''") }

func (t erasable) rowHash() string {
	if t.eventID == "" && t.objectID == "" {
		return fmt.Sprintf("sipHash64(toString(source), %s, %s)", t.at, strings.Join(t.remarks, ", "))
	}
	return fmt.Sprintf("sipHash64(toString(source), %s, %s, %s)", orEmpty(t.tenant), orEmpty(t.eventID), orEmpty(t.objectID))
}

// erasableRows reads a whole table. The rows are matched here and not in SQL, so that no statement holds a value,
// and so that a table is searched exactly as Kafka is. A table that does not exist yet has no rows.
func (db *DB) erasableRows(ctx context.Context, t erasable, content, remarks []string) iter.Seq2[*erasableRow, error] {
	texts := func(columns []string) string { return "CAST([" + strings.Join(columns, ", ") + "], 'Array(String)')" }
	query := fmt.Sprintf("SELECT %s, toString(source), toString(%s), %s, %s, %s, toString(%s), %s, %s, toBool(%s), %s, %s FROM %s",
		t.rowHash(), orEmpty(t.firstSource), orEmpty(t.facet), orEmpty(t.tenant), orEmpty(t.eventID), orEmpty(t.eventType), orEmpty(t.objectID), t.at,
		cmp.Or(t.hasContent, "false"), texts(content), texts(remarks), quoteName(t.name))
	return func(yield func(*erasableRow, error) bool) {
		ctx, cancel := context.WithTimeout(ctx, eraseTimeout)
		defer cancel()
		rows, err := db.latest(t.name).Query(ctx, query)
		if HasCode(err, unknownTable) || HasCode(err, unknownDatabase) {
			return
		}
		if err == nil {
			defer rows.Close()
		}
		for err == nil && rows.Next() {
			var r erasableRow
			e := &r.event
			err = rows.Scan(&r.hash, &e.Source, &e.FirstSource, &e.Version.Facet, &e.Tenant, &e.ID, &e.Type, &e.ObjectID, &e.ReceivedAt, &r.hasContent, &r.content, &r.remarks)
			if err == nil && !yield(&r, nil) {
				return
			}
		}
		if err == nil {
			err = rows.Err()
		}
		if err != nil {
			yield(nil, fmt.Errorf("search ClickHouse's table %s: %w", t.name, err))
		}
	}
}

// FindErased yields, less its payload, the event of each row that keeps something of an event in set.
func (db *DB) FindErased(ctx context.Context, set *erasure.Set) iter.Seq2[*schemas.Event, error] {
	return func(yield func(*schemas.Event, error) bool) {
		all, err := db.erasables(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, t := range all {
			if len(t.content) == 0 {
				continue
			}
			for row, err := range db.erasableRows(ctx, t, t.content, nil) {
				if err != nil {
					yield(nil, err)
					return
				}
				if row.hasContent && (set.Has(&row.event) || set.Mentions(&row.event, row.content...)) && !yield(&row.event, nil) {
					return
				}
			}
		}
	}
}

// Erase clears what the tables keep of the events that set lists, and any error, answer or ID that mentions one of its
// values. Rows stay, so counts do too. It returns how many rows it changed in each table, once every replica has the change.
func (db *DB) Erase(ctx context.Context, set *erasure.Set) (map[string]int, error) {
	all, err := db.erasables(ctx)
	if err != nil {
		return nil, err
	}
	changed := map[string]int{}
	for _, t := range all {
		statements, rows, err := db.planErasure(ctx, t, set)
		if err == nil {
			err = db.mutate(ctx, t.name, statements)
		}
		if err != nil {
			return changed, err
		}
		if rows > 0 {
			changed[t.name] += rows
		}
	}
	return changed, db.eraseShapeFields(ctx, set, changed)
}

// newIDs are the pseudonyms of a row's IDs. One is empty if the ID stays.
type newIDs struct{ event, object, facet string }

// planErasure returns a table's mutations, and how many rows they change.
func (db *DB) planErasure(ctx context.Context, t erasable, set *erasure.Set) (statements []string, rows int, err error) {
	content, remarks, renamed := map[uint64]bool{}, map[uint64]bool{}, map[uint64]newIDs{}
	for row, err := range db.erasableRows(ctx, t, nil, t.remarks) {
		if err != nil {
			return nil, 0, err
		}
		after := row.event
		erased := set.Erase(&after)
		hasRemarks := slices.ContainsFunc(row.remarks, func(text string) bool { return text != "" && text != erasure.Mark })
		losesContent := erased && row.hasContent
		losesRemarks := hasRemarks && (erased || set.Mentions(&row.event, row.remarks...))
		ids := newIDs{event: ifChanged(row.event.ID, after.ID), object: ifChanged(row.event.ObjectID, after.ObjectID)}
		ids.facet = ifChanged(row.event.Version.Facet, after.Version.Facet)
		if losesContent {
			content[row.hash] = true
		}
		if losesRemarks {
			remarks[row.hash] = true
		}
		if ids != (newIDs{}) {
			renamed[row.hash] = ids
		}
		if losesContent || losesRemarks || ids != (newIDs{}) {
			rows++
		}
	}
	// The IDs go last, since the rows' hashes change with them.
	return slices.Concat(t.updates(t.clearContent, content), t.updates(t.clearRemarks, remarks), t.splitRenames(renamed)), rows, nil
}

func ifChanged(before, after string) string {
	if before == after {
		return ""
	}
	return after
}

func (t erasable) updates(assignments string, rows map[uint64]bool) (statements []string) {
	for hashes := range slices.Chunk(slices.Sorted(maps.Keys(rows)), rowsPerMutation) {
		statements = append(statements, t.update(assignments, hashes))
	}
	return statements
}

// update is a mutation, which rebuilds the projections of the parts that it changes. A lightweight update or delete would
// leave the old bytes on disk.
func (t erasable) update(assignments string, hashes []uint64) string {
	return fmt.Sprintf("ALTER TABLE %s UPDATE %s WHERE %s IN (%s)", quoteName(t.name), assignments, t.rowHash(), numberList(hashes))
}

func (t erasable) renames(rows map[uint64]newIDs) (statements []string) {
	for hashes := range slices.Chunk(slices.Sorted(maps.Keys(rows)), rowsPerMutation) {
		var assignments, columns, values []string
		rename := func(column string, pseudonymOf func(newIDs) string) {
			var from []uint64
			var to []string
			for _, hash := range hashes {
				if pseudonym := pseudonymOf(rows[hash]); pseudonym != "" {
					from, to = append(from, hash), append(to, "'"+pseudonym+"'") // it needs no escapes
				}
			}
			value := column
			if len(from) > 0 {
				value = fmt.Sprintf("transform(%s, [%s], [%s], %s)", t.rowHash(), numberList(from), strings.Join(to, ","), column)
				assignments = append(assignments, column+" = "+value)
			}
			if column != "" {
				columns, values = append(columns, column), append(values, value)
			}
		}
		rename(t.eventID, func(ids newIDs) string { return ids.event })
		rename(t.objectID, func(ids newIDs) string { return ids.object })
		rename(t.facet, func(ids newIDs) string { return ids.facet })
		if t.keptColumns == "" {
			statements = append(statements, t.update(strings.Join(assignments, ", "), hashes))
			continue
		}
		chosen := fmt.Sprintf("%s IN (%s)", t.rowHash(), numberList(hashes))
		statements = append(statements,
			fmt.Sprintf("INSERT INTO %[1]s (%[2]s, payload_kept, %[3]s) SELECT %[2]s, 'erased', %[4]s FROM %[1]s WHERE %[5]s",
				quoteName(t.name), t.keptColumns, strings.Join(columns, ", "), strings.Join(values, ", "), chosen),
			fmt.Sprintf("ALTER TABLE %s DELETE WHERE %s", quoteName(t.name), chosen))
	}
	return statements
}

// splitRenames returns the statements for rows whose key stays, and then those for the others. A row that was
// written again under the same key would be deleted with the old one.
func (t erasable) splitRenames(rows map[uint64]newIDs) []string {
	sameKey := map[uint64]newIDs{}
	for hash, ids := range rows {
		if ids.event == "" && ids.object == "" {
			sameKey[hash] = ids
			delete(rows, hash)
		}
	}
	inPlace := t
	inPlace.keptColumns = ""
	return slices.Concat(inPlace.renames(sameKey), t.renames(rows))
}

func numberList(numbers []uint64) string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = strconv.FormatUint(n, 10)
	}
	return strings.Join(texts, ",")
}

// mutate waits only for the last statement. ClickHouse applies them in order, and rewrites a part once for all that are due.
// A replicated table passes a mutation on by itself, so none says ON CLUSTER.
func (db *DB) mutate(ctx context.Context, table string, statements []string) error {
	const noWait, waitForAllReplicas = 0, 2
	ctx, cancel := context.WithTimeout(ctx, eraseTimeout)
	defer cancel()
	replicated, err := db.isReplicated(ctx)
	if err != nil && !HasCode(err, unknownDatabase) {
		return fmt.Errorf("erase from ClickHouse's table %s: %w", table, err)
	}
	// An earlier try may have cleared only the replica that was searched. An empty mutation waits for the others.
	if replicated && len(statements) == 0 {
		statements = []string{"ALTER TABLE " + quoteName(table) + " DELETE WHERE 0"}
	}
	for i, statement := range statements {
		wait := noWait
		if i == len(statements)-1 {
			wait = waitForAllReplicas
		}
		// A row is written again from what the replica has, so it must have all.
		err := db.latest(table).Exec(ch.Context(ctx, ch.WithSettings(ch.Settings{"mutations_sync": wait})), statement)
		if HasCode(err, unknownTable) {
			return nil
		}
		if HasCode(err, accessDenied) {
			return fmt.Errorf("ClickHouse's user may not change table %s: grant it ALTER UPDATE and ALTER DELETE on the database", table)
		}
		if err != nil {
			return fmt.Errorf("erase from ClickHouse's table %s: %w", table, err)
		}
	}
	return nil
}

// AwaitBatches waits until the sink has finished the batches that it has claimed by now, and reports false if it has not
// in the time that a working sink takes. A writer reads the erasures after its claim, so any later batch leaves out what
// was erased before this call. Each step of a declared table's fill counts as a batch.
func (db *DB) AwaitBatches(ctx context.Context) (finished bool, err error) {
	deadline := time.Now().Add(2 * idleAfter)
	var first []string
	for {
		var open []string
		err := db.latest("sink_batches", "declared_fills").QueryRow(ctx, `SELECT groupArray(batch) FROM (
			SELECT concat(stream, '/', toString(number)) AS batch FROM sink_batches FINAL WHERE starts != ends OR JSONHas(sources, 'release')
			UNION ALL SELECT concat(table_name, '/', toString(shard), '/', toString(updated_at)) FROM declared_fills FINAL
			WHERE NOT done AND updated_at > now() - toIntervalSecond(?))`, int(migrateTimeout.Seconds())).Scan(&open)
		if HasCode(err, unknownTable) || HasCode(err, unknownDatabase) {
			return true, nil
		}
		if err != nil {
			return false, fmt.Errorf("read sink_batches: %w", err)
		}
		if first == nil {
			first = open
		}
		if !slices.ContainsFunc(first, func(batch string) bool { return slices.Contains(open, batch) }) {
			return true, nil
		}
		if time.Now().After(deadline) || !retry.Sleep(ctx, 200*time.Millisecond) {
			return false, ctx.Err()
		}
	}
}
