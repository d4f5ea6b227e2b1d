// Command app records each paid invoice once, however often it is called for it.
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

func record(ctx context.Context, pool *pgxpool.Pool, key string, body []byte) error {
	var event struct {
		Data struct {
			Object struct{ ID, Customer string }
		}
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return err
	}
	invoice := event.Data.Object
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		mark, err := tx.Exec(ctx, "INSERT INTO handled_calls (key) VALUES ($1) ON CONFLICT DO NOTHING", key)
		if err != nil || mark.RowsAffected() == 0 {
			return err
		}
		_, err = tx.Exec(ctx, "INSERT INTO payments VALUES ($1, $2)", invoice.ID, invoice.Customer)
		return err
	})
}

func main() {
	webhook, err := standardwebhooks.NewWebhook(os.Getenv("APP_SECRET"))
	if err != nil {
		log.Fatal(err)
	}
	pool, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || webhook.Verify(body, r.Header) != nil {
			http.Error(w, "bad signature", http.StatusUnauthorized)
			return
		}
		if err := record(r.Context(), pool, r.Header.Get("Webhook-Id"), body); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
	log.Print("Listening on port 3000")
	log.Fatal(http.ListenAndServe("127.0.0.1:3000", nil))
}
