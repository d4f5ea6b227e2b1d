package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hookline/hookline/internal/retry"
)

var sinkRows = []row{
	{"sink", sinkRow("events", 1_200_000, seedEvents(stripeBodies))},
	{"sink-tables", sinkTablesRow},
	{"sink-small", sinkRow("events", 1_500_000, seedEvents(bodiesOf(200)))},
	{"sink-large", sinkRow("events", 45_000, seedEvents(bodiesOf(100_000)))},
	{"sink-deliveries", sinkRow("deliveries", 3_000_000, seedDeliveries)},
	{"sink-attempts", sinkRow("attempts", 3_000_000, seedAttempts)},
}

// sinkRow fills one table, with its indexes and rollup. The sink reads the rows from Kafka and redacts
// them; the peer has them decoded in memory before its clock starts.
func sinkRow(table string, count int, seed seeder) func(context.Context, *testbed) (comparison, error) {
	return func(ctx context.Context, tb *testbed) (comparison, error) {
		total := tb.scaled(count)
		add, err := seed(ctx, tb, total)
		if err != nil {
			return nil, err
		}
		return comparison{
			{"hookline", tb.withClickHouse(table, total, tb.sink)},
			{"plain batches", tb.withClickHouse(table, total, func(ctx context.Context, f *sinkRun) error {
				return f.measure(os.Getpid(), func() error { return plainBatches(ctx, f, add) })
			})},
		}.warmed(ctx)
	}
}

// sinkRun is one run, on a server of its own.
type sinkRun struct {
	*analytics
	// config is more keys of the clickhouse section, each after a comma.
	config       string
	table        string
	total        int
	measurements []measurement
}

// withClickHouse gives each run a new server, and checks what the run has stored.
func (tb *testbed) withClickHouse(table string, total int, fill func(context.Context, *sinkRun) error) func(context.Context) ([]measurement, error) {
	return func(ctx context.Context) (_ []measurement, err error) {
		f := &sinkRun{table: table, total: total}
		f.analytics, err = tb.startClickHouse(ctx)
		if err != nil {
			return nil, err
		}
		defer f.end()
		if err := fill(ctx, f); err != nil {
			return nil, err
		}
		if stored, err := f.count(ctx, table); err != nil || stored != total {
			return nil, errors.Join(err, fmt.Errorf("stored %d rows of %d", stored, total))
		}
		var bytes uint64
		err = f.db.QueryRow(ctx, "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = currentDatabase() AND table = ?", table).Scan(&bytes)
		return append(f.measurements, measurement{"bytes on disk a row", float64(bytes) / float64(total)}), err
	}
}

// measure times work, and the CPU that the writer's process and ClickHouse use meanwhile. Merges that
// ClickHouse leaves for later are not in it.
func (f *sinkRun) measure(writer int, work func() error) error {
	writerBefore, err1 := usageOf(writer)
	serverBefore, err2 := usageOf(f.server.PID())
	failed := work()
	writerAfter, err3 := usageOf(writer)
	serverAfter, err4 := usageOf(f.server.PID())
	f.measurements = []measurement{
		{"rows/s", float64(f.total) / writerAfter.at.Sub(writerBefore.at).Seconds()},
		{"writer's CPU µs a row", writerAfter.microsEach(writerBefore, int64(f.total))},
		{"ClickHouse's CPU µs a row", serverAfter.microsEach(serverBefore, int64(f.total))},
	}
	return errors.Join(failed, err1, err2, err3, err4)
}

// sink times the role from when it takes the job, which leaves out the process's start.
func (tb *testbed) sink(ctx context.Context, f *sinkRun) error {
	p, err := tb.serve("sink", f.section())
	if err != nil {
		return err
	}
	// Stop it cleanly. After a kill, the next run would have to wait for the job.
	defer func() { _ = p.Stop(); p.end() }()
	reach := func(table string, rows int) error {
		began := time.Now()
		return p.await(ctx, table+" has its rows", func() (bool, error) {
			stored, err := f.count(ctx, table)
			// Each poll costs ClickHouse time that the peer does not pay, so polls are rare until near the
			// end.
			if stored > 0 && stored < rows {
				left := time.Since(began).Seconds() * float64(rows-stored) / float64(stored)
				retry.Sleep(ctx, time.Duration(min(left/4, 0.5)*float64(time.Second)))
			}
			return stored >= rows, err
		})
	}
	if err := reach("sink_batches", 1); err != nil {
		return err
	}
	tb.profile(ctx, p, 4)
	if err := f.measure(p.PID(), func() error { return reach(f.table, f.total) }); err != nil {
		return err
	}
	used, err := p.usage()
	fmt.Fprintf(os.Stderr, "the sink peaked at %d MB\n", used.peakBytes/1e6)
	return err
}
