package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness/postgres"
	"github.com/hookline/hookline/schemas"
)

const (
	paymentBatch   = 500
	createPayments = "CREATE TABLE payments (event text PRIMARY KEY, invoice text, created bigint)"
	insertPayment  = "INSERT INTO payments VALUES ($1, $2, $3)"
)

type payment struct {
	event, invoice string
	created        int64
}

// postgresRow inserts a row for each event of a backlog. The peer has its values in memory, and leaves no mark of what it has done.
func postgresRow(ctx context.Context, tb *testbed) (comparison, error) {
	if _, err := tb.ingestStripe(ctx, backlog{count: tb.scaled(600_000), objects: 400_000}); err != nil {
		return nil, err
	}
	var payments []payment
	for record, err := range tb.cluster.Scan(ctx, tb.cluster.Topics.Events()) {
		if err != nil {
			return nil, err
		}
		event, _ := schemas.ParseEvent(record) // it was written just now
		payments = append(payments, payment{event.ID, event.ObjectID, gjson.GetBytes(event.Payload, "created").Int()})
	}
	return comparison{
		{"hookline", withPostgres(len(payments), func(ctx context.Context, url string, _ *pgx.Conn) ([]measurement, error) {
			return tb.handlePayments(ctx, url, len(payments))
		})},
		{"plain batches", withPostgres(len(payments), func(ctx context.Context, _ string, conn *pgx.Conn) ([]measurement, error) {
			return insertPayments(ctx, conn, payments)
		})},
	}.warmed(ctx)
}

// withPostgres gives each run a new server, and checks what the run has stored.
func withPostgres(count int, fill func(ctx context.Context, url string, conn *pgx.Conn) ([]measurement, error)) func(context.Context) ([]measurement, error) {
	return func(ctx context.Context) ([]measurement, error) {
		server, err := postgres.New(io.Discard)
		if err != nil {
			return nil, err
		}
		defer server.Remove()
		if err := server.Start(ctx); err != nil {
			return nil, err
		}
		conn, err := pgx.Connect(ctx, server.URL)
		if err != nil {
			return nil, err
		}
		defer conn.Close(ctx)
		if _, err := conn.Exec(ctx, createPayments); err != nil {
			return nil, err
		}
		measurements, err := fill(ctx, server.URL, conn)
		var stored int
		unread := conn.QueryRow(ctx, "SELECT count(*) FROM payments").Scan(&stored)
		return measurements, errors.Join(err, unread, expect("rows", stored, count))
	}
}

func (tb *testbed) handlePayments(ctx context.Context, url string, count int) ([]measurement, error) {
	p, err := tb.serve("processors", fmt.Sprintf(`processors: {%s: {start: earliest, on_stale: deliver, postgres: {url: %q, batch: {size: %d}, sql: %q,
  args: ["{{ event.id }}", "{{ event.object_id }}", "{{ event.payload.created }}"]}}}`, tb.unique("pay"), url, paymentBatch, insertPayment))
	if err != nil {
		return nil, err
	}
	defer p.end()
	measurements, err := tb.timeProgress(ctx, p, count, func() (int64, error) {
		time.Sleep(100 * time.Millisecond) // each reading of the metrics costs the process some time
		return int64(p.metric(ctx, "hookline_processor_attempts_total")), nil
	})
	return measurements[:min(len(measurements), 2)], err
}

// insertPayments is timed from a quarter of its rows, as hookline is.
func insertPayments(ctx context.Context, conn *pgx.Conn, payments []payment) ([]measurement, error) {
	var warm usage
	var batch pgx.Batch
	for i, p := range payments {
		if i == len(payments)/4 {
			warm, _ = usageOf(os.Getpid()) // the reading at the end reports a failure
		}
		batch.Queue(insertPayment, p.event, p.invoice, p.created)
		if batch.Len() == paymentBatch || i == len(payments)-1 {
			if err := conn.SendBatch(ctx, &batch).Close(); err != nil {
				return nil, err
			}
			batch = pgx.Batch{}
		}
	}
	used, err := usageOf(os.Getpid())
	return used.since(warm, int64(len(payments)-len(payments)/4))[:2], err
}
