// Command postgres mirrors Stripe subscriptions into a table, each event exactly once. In this folder,
// with STRIPE_WEBHOOK_SECRET and DATABASE_URL set, run `psql "$DATABASE_URL" -f schema.sql` and
// `hookline dev`, then `go run .`, then `hookline send billing`.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/pgonce"
	"github.com/hookline/hookline/processors/worker"
)

// mirror needs no version check: under on_stale: skip, an older event never follows a newer one.
func mirror(ctx context.Context, tx pgx.Tx, event processors.Event) error {
	var body struct {
		Data struct {
			Object struct{ ID, Status string }
		}
	}
	if err := json.Unmarshal(event.Payload, &body); err != nil {
		return processors.Permanent(err)
	}
	_, err := tx.Exec(ctx, `INSERT INTO subscriptions (id, status) VALUES ($1, $2)
		ON CONFLICT (id) DO UPDATE SET status = excluded.status, changes = subscriptions.changes + 1`,
		body.Data.Object.ID, body.Data.Object.Status)
	return err
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	handler, err := pgonce.Open(ctx, os.Getenv("DATABASE_URL"), mirror, pgonce.Options{MaxConns: 8})
	if err != nil {
		return err
	}
	defer handler.Close()
	return worker.Run(ctx, worker.Handlers{"subscriptions": handler}, worker.Options{})
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
