package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse"
)

var sinkRows = []row{{"sink", sinkRow(400_000, realBodies)}, {"sink-small", sinkRow(1_500_000, bodiesOf(200))}}

// sinkRow fills the events table, with its indexes and rollup. The sink reads the events from Kafka and
// redacts them; the peer has them decoded in memory before its clock starts.
func sinkRow(count int, source bodies) func(context.Context, *lab) (contest, error) {
	return func(ctx context.Context, l *lab) (contest, error) {
		all, err := source(l)
		if err != nil {
			return nil, err
		}
		total := l.scaled(count)
		if _, err := (backlog{count: total, objects: 100_000, bodies: all}).write(ctx, l); err != nil {
			return nil, err
		}
		var events []schemas.Event
		for record, err := range l.cluster.Scan(ctx, l.cluster.Topics.Events()) {
			if err != nil {
				return nil, err
			}
			event, _ := schemas.ParseEvent(record) // it was written just now
			events = append(events, event)
		}
		return contest{
			{"hookline", l.withClickHouse(total, func(ctx context.Context, url string, db *clickhouse.DB) (time.Duration, error) {
				return l.sink(ctx, url, db, total)
			})},
			{"plain batches", l.withClickHouse(total, func(ctx context.Context, _ string, db *clickhouse.DB) (time.Duration, error) {
				began := time.Now()
				err := plainBatches(ctx, db, events)
				return time.Since(began), err
			})},
		}, nil
	}
}

// withClickHouse gives each run a new server, and checks what the run has stored.
func (l *lab) withClickHouse(total int, fill func(context.Context, string, *clickhouse.DB) (time.Duration, error)) func(context.Context) ([]figure, error) {
	return func(ctx context.Context) ([]figure, error) {
		dir := filepath.Join(l.dir, l.unique("clickhouse"))
		defer os.RemoveAll(dir)
		server, err := embedded.StartClickHouse(ctx, dir, slog.Default())
		if err != nil {
			return nil, err
		}
		defer server.Stop()
		cfg := clickhouse.Config{URL: setting.Secret(server.URL)}
		cfg.Retention.Defaults()
		db, err := clickhouse.Open(cfg)
		if err != nil {
			return nil, err
		}
		defer db.Close()
		if err := db.Migrate(ctx); err != nil {
			return nil, err
		}
		took, err := fill(ctx, server.URL, db)
		if err != nil {
			return nil, err
		}
		var stored uint64
		if err := db.QueryRow(ctx, "SELECT count() FROM events").Scan(&stored); err != nil || int(stored) != total {
			return nil, errors.Join(err, fmt.Errorf("stored %d rows of %d", stored, total))
		}
		return []figure{{"rows/s", float64(total) / took.Seconds()}}, nil
	}
}

// sink times the role from when it takes the job, which leaves out the process's start.
func (l *lab) sink(ctx context.Context, url string, db *clickhouse.DB, total int) (time.Duration, error) {
	p, err := l.serve("sink", fmt.Sprintf("clickhouse: {url: %q}", url))
	if err != nil {
		return 0, err
	}
	// Killed, it would hold the job against the next run.
	defer func() { _ = p.Stop(); p.end() }()
	reach := func(table string, rows int) error {
		return p.await(ctx, table+" has its rows", func() (bool, error) {
			var stored uint64
			err := db.QueryRow(ctx, "SELECT count() FROM "+table).Scan(&stored)
			return int(stored) >= rows, err
		})
	}
	if err := reach("sink_batches", 1); err != nil {
		return 0, err
	}
	began := time.Now()
	l.profile(ctx, p, 2)
	if err := reach("events", total); err != nil {
		return 0, err
	}
	took := time.Since(began)
	used, err := p.usage()
	fmt.Fprintf(os.Stderr, "the sink used %s of CPU and peaked at %d MB\n", used.cpu, used.peakBytes/1e6)
	return took, err
}

// plainBatches appends rows one by one, and sends 10,000 at a time.
func plainBatches(ctx context.Context, db *clickhouse.DB, events []schemas.Event) error {
	ctx = ch.Context(ctx, ch.WithSettings(ch.Settings{"async_insert": 0}))
	for chunk := range slices.Chunk(events, 10_000) {
		batch, err := db.PrepareBatch(ctx, "INSERT INTO events")
		if err != nil {
			return err
		}
		for i, e := range chunk {
			headers := ""
			for _, h := range e.Headers {
				headers += h.Name + ": " + h.Value + "\n"
			}
			if err := batch.Append(e.DeliveryID, e.ReceivedAt, e.Source, e.Tenant, e.ID, e.Type, e.ObjectKind, e.ObjectID, e.Version.Value,
				string(e.Origin), "", uint32(0), uint64(i), uint32(len(e.Payload)), "whole", headers, e.Payload); err != nil {
				return err
			}
		}
		if err := batch.Send(); err != nil {
			return err
		}
	}
	return nil
}
