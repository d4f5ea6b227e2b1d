package main

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/sinks/clickhouse"
)

// analytics is a ClickHouse of one run's own.
type analytics struct {
	server *embedded.ClickHouse
	db     *clickhouse.DB
	dir    string
}

func (tb *testbed) startClickHouse(ctx context.Context) (*analytics, error) {
	a, err := tb.startEmptyClickHouse(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.db.Migrate(ctx); err != nil {
		a.end()
		return nil, err
	}
	return a, nil
}

func (tb *testbed) startEmptyClickHouse(ctx context.Context) (a *analytics, err error) {
	a = &analytics{dir: filepath.Join(tb.dir, tb.unique("clickhouse"))}
	a.server, err = embedded.StartClickHouse(ctx, a.dir, slog.Default())
	if err != nil {
		return nil, err
	}
	cfg := clickhouse.Config{URL: setting.Secret(a.server.URL)}
	cfg.Retention.Defaults()
	a.db, err = clickhouse.Open(cfg)
	if err != nil {
		a.server.Stop()
	}
	return a, err
}

// end stops the server and frees its disk.
func (a *analytics) end() {
	a.db.Close()
	a.server.Stop()
	_ = os.RemoveAll(a.dir) // otherwise it is removed with the testbed's folder
}

func (a *analytics) count(ctx context.Context, table string) (int, error) {
	var rows uint64
	err := a.db.QueryRow(ctx, "SELECT count() FROM "+table).Scan(&rows)
	return int(rows), err
}
