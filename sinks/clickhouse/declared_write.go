package clickhouse

import (
	"context"
	"errors"
	"fmt"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

// The writer of a shard of events also writes the declared tables, as part of each batch. Their engine makes
// a repeated row harmless, so they need no token, and a sink with another config can repeat a batch in its own way.

// declaredState is what a writer knows of the declared tables.
type declaredState struct {
	encoders []*declared.Encoder
	// unmade has the tables that ClickHouse lacks, in whole or in part.
	unmade []*declared.Table
}

// errTableMade ends a writer, so that the next one writes and fills a table that has come to exist.
var errTableMade = errors.New("a declared table was made")

// openDeclared makes the declared tables. One that cannot be made holds up nothing else.
func (w *writer) openDeclared(ctx context.Context) error {
	if w.name != eventsTable {
		return nil
	}
	for _, table := range w.declaredTables {
		if err := w.makeTable(ctx, table); err != nil && ctx.Err() == nil {
			w.log.Error("the sink cannot make or change a declared table, and keeps trying: what it lacks is filled in afterwards", "error", err)
			w.unmade = append(w.unmade, table)
		}
		encoder, err := w.db.encoderFor(ctx, table)
		if err != nil {
			return err
		}
		if encoder != nil {
			w.encoders = append(w.encoders, encoder)
		}
	}
	return nil
}

func (s *Sink) makeTable(ctx context.Context, table *declared.Table) error {
	s.migrating.Lock()
	defer s.migrating.Unlock()
	err := s.db.migrateTable(ctx, table)
	missing := s.declaredMetrics.missing.WithLabelValues(table.Name)
	if err != nil {
		missing.Set(1)
	} else {
		missing.Set(0)
	}
	return err
}

// awaitUnmade returns [errTableMade] once a table that could not be made is up to date.
func (w *writer) awaitUnmade(ctx context.Context) error {
	for tries := 1; len(w.unmade) > 0 && retry.Sleep(ctx, retry.Backoff(tries, releaseInterval, w.describeEvery)); tries++ {
		for _, table := range w.unmade {
			if w.makeTable(ctx, table) == nil {
				return errTableMade
			}
		}
	}
	return nil
}

// awaitDropped returns [errTableMade] once a storage that the writer knows is gone. Another process may have made an
// empty one in its place, so no insert need fail, and only a new writer fills that.
func (w *writer) awaitDropped(ctx context.Context) error {
	var ids []string
	for _, encoder := range w.encoders {
		ids = append(ids, encoder.StorageID)
	}
	for len(ids) > 0 && retry.Sleep(ctx, w.describeEvery) {
		var allExist bool
		err := w.db.QueryRow(ctx, "SELECT toBool(hasAll(groupArray(toString(uuid)), ?)) FROM system.tables WHERE database = currentDatabase()", ids).Scan(&allExist)
		// The next batch reports a ClickHouse that is down.
		if err == nil && !allExist {
			return errTableMade
		}
	}
	return nil
}

// definitionsAt is the [batchPlan.Definitions] of the claim with that number, which follows the last.
func (w *writer) definitionsAt(number uint64) map[string]uint64 {
	since := map[string]uint64{}
	for _, encoder := range w.encoders {
		since[encoder.Definition] = number
		if earlier, continued := w.last.plan.Definitions[encoder.Definition]; continued {
			since[encoder.Definition] = earlier
		}
	}
	return since
}

// addDeclared takes an event whose headers are redacted already, and what is stored of its payload.
func (r *rows) addDeclared(e *schemas.Event, offset int64, payload []byte, kept redact.Result) {
	if len(r.declared.Tables) == 0 {
		return
	}
	stored := *e
	stored.Payload = payload
	if kept != redact.Whole && kept != redact.Redacted {
		stored.Headers = nil
	}
	r.declared.Add(declared.Copy{Event: &stored, Offset: offset, Kept: string(kept)})
}

// storeDeclared inserts the rows of each table, and forgets them.
func (s *Sink) storeDeclared(ctx context.Context, group *declared.Group) error {
	for i := range group.Tables {
		if err := s.storeRows(ctx, &group.Tables[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sink) storeRows(ctx context.Context, d *declared.Rows) error {
	if len(d.Rows) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// Merging the rows of one insert would double its cost, and the views drop repeated rows anyway.
	ctx = ch.Context(ctx, ch.WithSettings(ch.Settings{"async_insert": 0, "optimize_on_insert": 0}))
	storage := d.Storage()
	insert, err := s.db.PrepareBatch(ctx, "INSERT INTO "+storage+" ("+d.InsertColumns()+")")
	if err != nil {
		return fmt.Errorf("insert into %s: %w", storage, err)
	}
	defer insert.Close()
	for _, row := range d.Rows {
		if err := insert.Append(row.Values...); err != nil {
			return fmt.Errorf("insert into %s: %w", storage, err)
		}
	}
	if err := send(insert, storage); err != nil {
		return err
	}
	s.metrics.rows.WithLabelValues(d.Name).Add(float64(len(d.Rows)))
	for _, row := range d.Rows {
		for _, column := range row.Misfits {
			s.declaredMetrics.misfits.WithLabelValues(d.Name, column).Inc()
		}
	}
	d.Rows = nil
	return nil
}

type declaredMetrics struct {
	misfits          *prometheus.CounterVec
	missing, filling *prometheus.GaugeVec
}

func newDeclaredMetrics(registerer prometheus.Registerer) declaredMetrics {
	with := promauto.With(registerer)
	return declaredMetrics{
		misfits: with.NewCounterVec(prometheus.CounterOpts{
			Name: "hookline_sink_misfits_total", Help: "Values that did not fit a declared column's type. This includes values in duplicate events, and those met while filling a table."}, []string{"table", "column"}),
		missing: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "hookline_sink_table_missing", Help: "1 while the sink cannot create or change a declared table."}, []string{"table"}),
		filling: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "hookline_sink_table_filling", Help: "The number of shards for which this process is still filling a declared table from the stored payloads."}, []string{"table"}),
	}
}
