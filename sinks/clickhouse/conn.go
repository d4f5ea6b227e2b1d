package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/hookline/hookline/internal/setting"
)

// DB is a pool of connections to hookline's database.
type DB struct {
	ch.Conn
	cfg     Config
	options *ch.Options

	replicas replicas
}

func parseURL(url setting.Secret) (*ch.Options, error) {
	// The parser's own errors quote the URL, with its password.
	options, err := ch.ParseDSN(strings.TrimSpace(url.Reveal()))
	if err != nil || len(options.Addr) == 0 {
		return nil, errors.New("write it as clickhouse://user:password@host:9000/database, with any of @ / : # ? % in the password percent-encoded")
	}
	if options.Protocol != ch.Native {
		return nil, errors.New("use the native protocol: clickhouse://host:9000/database, or clickhouse://host:9440/database?secure=true for TLS")
	}
	return options, nil
}

// Open prepares a pool. It does not wait for the server: see [DB.Check].
func Open(cfg Config) (*DB, error) {
	options, err := parseURL(cfg.URL)
	if err != nil {
		return nil, fmt.Errorf("clickhouse.url: %w", err)
	}
	if encryption, err := cfg.TLS.Client(); err != nil {
		return nil, fmt.Errorf("clickhouse.tls: %w", err)
	} else if encryption != nil {
		options.TLS = encryption
	}
	if options.DialTimeout == 0 {
		options.DialTimeout = 5 * time.Second // the driver's 30 s would hold up the alert that it is down
	}
	if options.MaxOpenConns == 0 && options.MaxIdleConns == 0 {
		// Queries are short, and the sink's batches have connections of their own.
		options.MaxOpenConns, options.MaxIdleConns = 32, 10
	}
	if options.Settings == nil {
		options.Settings = ch.Settings{}
	}
	// By default only parts of over a million rows use the indexes on event and object IDs.
	options.Settings["min_table_rows_to_use_projection_index"] = 0
	maps.Copy(options.Settings, replicaSettings)
	conn, err := ch.Open(options)
	if err != nil {
		return nil, fmt.Errorf("clickhouse.url: %w", err)
	}
	return &DB{Conn: conn, cfg: cfg, options: options}, nil
}

// forBatches returns a pool for one writer, which has a batch on each of two connections. A connection
// keeps a buffer of the largest batch that it has sent, so in a shared pool all would come to have one.
func (db *DB) forBatches() (*DB, error) {
	options := *db.options
	options.MaxOpenConns, options.MaxIdleConns = 2, 2
	conn, err := ch.Open(&options)
	return &DB{Conn: conn, cfg: db.cfg, options: &options}, err
}

// Check reports whether the server answers, and lets us into the database.
func (db *DB) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err := db.Ping(ctx)
	if err == nil {
		return nil
	}
	way := "start it, or fix clickhouse.url"
	if HasCode(err, unknownDatabase) {
		way = "run hookline migrate"
	} else if _, answered := errors.AsType[*ch.Exception](err); answered {
		way = "fix clickhouse.url"
	}
	return fmt.Errorf("cannot use ClickHouse at %s: %w: %s", strings.Join(db.options.Addr, ", "), err, way)
}

const unknownDatabase = 81

// HasCode reports whether err is ClickHouse's error with that code.
func HasCode(err error, code int32) bool {
	exception, ok := errors.AsType[*ch.Exception](err)
	return ok && exception.Code == code
}
