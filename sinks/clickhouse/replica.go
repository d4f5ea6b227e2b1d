package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/hookline/hookline/internal/retry"
)

// replicaSettings apply to every statement. One server ignores them, and so does Cloud, where each insert has a quorum.
//
// An insert is confirmed once a majority of the replicas have it. The quorums are parallel, because otherwise a table
// takes one insert at a time and refuses the rest. Sequential consistency knows nothing of parallel inserts, and would
// hide their rows, so a read that must miss nothing uses [DB.latest] instead.
var replicaSettings = ch.Settings{"insert_quorum": "auto", "insert_quorum_parallel": 1, "select_sequential_consistency": 0}

// replicas is what a DB knows of its server's replicas.
type replicas struct {
	// replicated is nil until the tables have been seen.
	replicated atomic.Pointer[bool]

	mu sync.Mutex
	// idle has the connections from [DB.openPinned] that are not in use.
	idle []ch.Conn
}

// isReplicated asks the tables and not the config, since their owner may have made them.
func (db *DB) isReplicated(ctx context.Context) (bool, error) {
	if known := db.replicas.replicated.Load(); known != nil {
		return *known, nil
	}
	var exists, replicated bool
	err := db.QueryRow(ctx, `SELECT toBool(count()), toBool(countIf(match(engine, '^(Replicated|Shared)')))
		FROM system.tables WHERE database = currentDatabase() AND name = 'sink_batches'`).Scan(&exists, &replicated)
	if err != nil {
		return false, fmt.Errorf("look up the tables' engine: %w", err)
	}
	if exists {
		db.replicas.replicated.Store(&replicated)
	}
	return replicated, nil
}

var errConnectionLost = errors.New("the connection to the replica was lost")

// openPinned returns a pool that connects only once. All of its statements reach one replica, even through a load balancer.
func (db *DB) openPinned() (ch.Conn, error) {
	options := *db.options
	options.MaxOpenConns, options.MaxIdleConns, options.ConnMaxLifetime = 1, 1, math.MaxInt64/2
	var dialed atomic.Bool
	options.DialStrategy = func(ctx context.Context, _ int, options *ch.Options, dial ch.Dial) (ch.DialResult, error) {
		if dialed.Swap(true) {
			return ch.DialResult{}, errConnectionLost
		}
		return ch.DefaultDialStrategy(ctx, 0, options, dial)
	}
	return ch.Open(&options)
}

// takeIdle returns nil if no connection is idle.
func (r *replicas) takeIdle() ch.Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.idle) == 0 {
		return nil
	}
	conn := r.idle[0]
	r.idle = r.idle[1:]
	return conn
}

func (r *replicas) putIdle(conn ch.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, conn)
}

// Close closes all connections.
func (db *DB) Close() error {
	for conn := db.replicas.takeIdle(); conn != nil; conn = db.replicas.takeIdle() {
		_ = conn.Close()
	}
	return db.Conn.Close()
}

// latestTables runs statements that see every insert into some tables which was confirmed before they began.
type latestTables struct {
	db    *DB
	names []string
}

func (db *DB) latest(tables ...string) latestTables { return latestTables{db: db, names: tables} }

// connect returns a connection to a replica that has caught up. The caller must call release once it has read the answer.
func (l latestTables) connect(ctx context.Context) (conn ch.Conn, release func(), err error) {
	replicated, err := l.db.isReplicated(ctx)
	if err != nil || !replicated {
		return l.db.Conn, func() {}, err
	}
	for {
		conn = l.db.replicas.takeIdle()
		wasIdle := conn != nil
		if !wasIdle {
			conn, err = l.db.openPinned()
			if err != nil {
				return nil, nil, err
			}
		}
		err = l.sync(ctx, conn)
		if err == nil {
			return conn, sync.OnceFunc(func() { l.db.replicas.putIdle(conn) }), nil
		}
		_ = conn.Close()
		if !wasIdle || !errors.Is(err, errConnectionLost) {
			return nil, nil, err
		}
	}
}

func (l latestTables) sync(ctx context.Context, conn ch.Conn) error {
	for _, name := range l.names {
		// LIGHTWEIGHT waits for inserted parts, and not for merges or mutations.
		err := conn.Exec(ctx, "SYSTEM SYNC REPLICA "+quoteName(name)+" LIGHTWEIGHT")
		if HasCode(err, accessDenied) {
			// The cause is left out, since a caller could take it for the refusal of its own statement.
			return errors.New("ClickHouse's user may not wait for a replica to catch up: grant it SYSTEM SYNC REPLICA on the database")
		}
		if err != nil {
			return fmt.Errorf("wait for the replica to catch up: %w", err)
		}
	}
	return nil
}

// Exec runs a statement.
func (l latestTables) Exec(ctx context.Context, statement string) error {
	conn, release, err := l.connect(ctx)
	if err != nil {
		return err
	}
	defer release()
	return conn.Exec(ctx, statement)
}

// Query returns rows, which the caller must close.
func (l latestTables) Query(ctx context.Context, query string, args ...any) (driver.Rows, error) {
	conn, release, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := conn.Query(ctx, query, args...)
	if err != nil {
		release()
		return nil, err
	}
	return releasingRows{Rows: rows, release: release}, nil
}

type releasingRows struct {
	driver.Rows
	release func()
}

func (r releasingRows) Close() error {
	defer r.release()
	return r.Rows.Close()
}

// pendingRow is a query that runs when its row is scanned.
type pendingRow func(dest ...any) error

func (r pendingRow) Scan(dest ...any) error { return r(dest...) }

// QueryRow returns the first row of a query.
func (l latestTables) QueryRow(ctx context.Context, query string, args ...any) pendingRow {
	return func(dest ...any) error {
		conn, release, err := l.connect(ctx)
		if err != nil {
			return err
		}
		defer release()
		return conn.QueryRow(ctx, query, args...).Scan(dest...)
	}
}

// execDDL waits out a replica that refuses an ALTER because it has yet to apply an earlier one. That one may have
// gone to another replica, or come from another process.
func (db *DB) execDDL(ctx context.Context, statement string) error {
	const cannotAssignAlter = 517
	for tries := 1; ; tries++ {
		err := db.Exec(ctx, statement)
		if !HasCode(err, cannotAssignAlter) || !retry.Sleep(ctx, retry.Backoff(tries, 50*time.Millisecond, 2*time.Second)) {
			return err
		}
	}
}
