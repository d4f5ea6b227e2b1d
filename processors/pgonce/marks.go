package pgonce

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// marks is the table of events that are done.
type marks struct {
	table string // quoted
	keep  time.Duration
}

// create asks before it creates, so that a role without that privilege can use a table made for it.
func (m marks) create(ctx context.Context, pool *pgxpool.Pool) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		// Replicas start together. A session's lock would leak through PgBouncer.
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('hookline pgonce'))"); err != nil {
			return err
		}
		var exists bool
		if err := tx.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", m.table).Scan(&exists); err != nil || exists {
			return err
		}
		_, err := tx.Exec(ctx, `CREATE TABLE `+m.table+` (key text COLLATE "C" PRIMARY KEY, done_at timestamptz NOT NULL DEFAULT now());
			CREATE INDEX ON `+m.table+` (done_at)`)
		return err
	})
}

// add reports false if the mark is there already.
func (m marks) add(ctx context.Context, tx pgx.Tx, key string) (bool, error) {
	tag, err := tx.Exec(ctx, "INSERT INTO "+m.table+" (key) VALUES ($1) ON CONFLICT DO NOTHING", key)
	return tag.RowsAffected() == 1, err
}

func (m marks) keepPruning(ctx context.Context, pool *pgxpool.Pool, log *slog.Logger) {
	for {
		if err := m.prune(ctx, pool); err != nil && ctx.Err() == nil {
			log.Warn("cannot prune old marks, and will try again in an hour", "table", m.table, "error", err)
		}
		select {
		case <-time.After(time.Hour):
		case <-ctx.Done():
			return
		}
	}
}

// pruneBatch takes some tens of milliseconds, after which calls get their turn at the connection.
const pruneBatch = 5000

// prune goes by the server's clock, which made the marks. Replicas pass over each other's batches.
func (m marks) prune(ctx context.Context, pool *pgxpool.Pool) error {
	for {
		tag, err := pool.Exec(ctx, "DELETE FROM "+m.table+" WHERE key = ANY (ARRAY (SELECT key FROM "+m.table+
			" WHERE done_at < now() - make_interval(secs => $1) LIMIT $2 FOR UPDATE SKIP LOCKED))", m.keep.Seconds(), pruneBatch)
		if err != nil || tag.RowsAffected() < pruneBatch {
			return err
		}
	}
}
