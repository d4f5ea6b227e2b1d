//go:build full

package pgonce_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/pgonce"
	"github.com/hookline/hookline/processors/processorstest"
)

func TestMain(m *testing.M) { harness.Main(m) }

func database(t *testing.T) *harness.Postgres {
	db := harness.PrivatePostgres(t)
	db.Exec("CREATE TABLE effects (id text)")
	return db
}

func insert(ctx context.Context, tx pgx.Tx, event processors.Event) error {
	_, err := tx.Exec(ctx, "INSERT INTO effects VALUES ($1)", event.ID)
	return err
}

func open(t *testing.T, url string, write pgonce.Func, options pgonce.Options) *pgonce.Handler {
	t.Helper()
	handler, err := pgonce.Open(t.Context(), url, write, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(handler.Close)
	return handler
}

func newEvent() processors.Event { return processorstest.NewEvent("invoice.paid", "in_1", "{}") }

func want(t *testing.T, result processorstest.Result, outcome processorstest.Outcome) {
	t.Helper()
	if result.Outcome != outcome {
		t.Errorf("%s (%v), want %s", result.Outcome, result.Err, outcome)
	}
}

func TestReplicasThatRaceTakeEffectOnce(t *testing.T) {
	db := database(t)
	for name, url := range map[string]string{"direct": db.URL, "pgbouncer": db.Bouncer(2)} {
		t.Run(name, func(t *testing.T) {
			db.Exec("TRUNCATE effects; DROP TABLE IF EXISTS hookline_done")
			events := make([]processors.Event, 100)
			for i := range events {
				events[i] = newEvent()
			}
			var replicas sync.WaitGroup
			for range 3 {
				replicas.Go(func() {
					var running atomic.Int32
					handler, err := pgonce.Open(t.Context(), url, func(ctx context.Context, tx pgx.Tx, event processors.Event) error {
						defer running.Add(-1)
						if n := running.Add(1); n > 3 {
							return fmt.Errorf("%d transactions at once", n)
						}
						var echo string
						if err := tx.QueryRow(ctx, "SELECT $1::text", event.ID).Scan(&echo); err != nil || echo != event.ID {
							return fmt.Errorf("asked for %s and got %s: %w", event.ID, echo, err)
						}
						return insert(ctx, tx, event)
					}, pgonce.Options{MaxConns: 3})
					if err != nil {
						t.Error(err)
						return
					}
					defer handler.Close()
					var calls sync.WaitGroup
					for _, event := range events {
						calls.Go(func() { want(t, processorstest.Call(t.Context(), handler, event), processorstest.Succeeded) })
					}
					calls.Wait()
				})
			}
			replicas.Wait()
			if rows, ids := db.Number("SELECT count(*) FROM effects"), db.Number("SELECT count(DISTINCT id) FROM effects"); rows != 100 || ids != 100 {
				t.Errorf("%d rows for %d of 100 events", rows, ids)
			}
		})
	}
}

func TestAFailedCallLeavesNeitherWritesNorMark(t *testing.T) {
	db := database(t)
	run := func(sql string) func(context.Context, pgx.Tx) error {
		return func(ctx context.Context, tx pgx.Tx) error {
			_, err := tx.Exec(ctx, sql)
			return err
		}
	}
	for name, c := range map[string]struct {
		then    func(context.Context, pgx.Tx) error
		outcome processorstest.Outcome
	}{
		"error":           {run("SELECT 1/0"), processorstest.Failed},
		"swallowed error": {func(ctx context.Context, tx pgx.Tx) error { _ = run("SELECT 1/0")(ctx, tx); return nil }, processorstest.Failed},
		"own commit":      {func(ctx context.Context, tx pgx.Tx) error { return tx.Commit(ctx) }, processorstest.Failed},
		"panic":           {func(context.Context, pgx.Tx) error { panic("oops") }, processorstest.Failed},
		"permanent":       {func(context.Context, pgx.Tx) error { return processors.Permanent(errors.New("no")) }, processorstest.Dead},
		"lost connection": {run("SELECT pg_terminate_backend(pg_backend_pid())"), processorstest.Deferred},
		"read-only":       {run("SET TRANSACTION READ ONLY; DELETE FROM effects"), processorstest.Deferred},
	} {
		t.Run(name, func(t *testing.T) {
			handler := open(t, db.URL, func(ctx context.Context, tx pgx.Tx, event processors.Event) error {
				if err := insert(ctx, tx, event); err != nil || event.Attempt > 1 {
					return err
				}
				return c.then(ctx, tx)
			}, pgonce.Options{MaxConns: 1})
			event := newEvent()
			want(t, processorstest.Call(t.Context(), handler, event), c.outcome)
			event.Attempt++
			want(t, processorstest.Call(t.Context(), handler, event), processorstest.Succeeded)
			if rows := db.Number("SELECT count(*) FROM effects WHERE id = '" + event.ID + "'"); rows != 1 {
				t.Errorf("%d rows", rows)
			}
		})
	}
}

func TestAnOutageSpendsNoAttempt(t *testing.T) {
	db := database(t)
	handler, event := open(t, db.URL, insert, pgonce.Options{}), newEvent()
	db.Stop()
	for range 6 { // on connections from before, and then on none
		want(t, processorstest.Call(t.Context(), handler, event), processorstest.Deferred)
	}
	db.Start()
	want(t, processorstest.Call(t.Context(), handler, event), processorstest.Succeeded)
}

func TestAFrozenCallDoesNotHoldUpTheNextOwner(t *testing.T) {
	db := database(t)
	url, event := db.Bouncer(2), newEvent()
	frozen := make(chan struct{})
	thawed, thaw := context.WithCancel(t.Context())
	defer thaw()
	old := open(t, url, func(ctx context.Context, tx pgx.Tx, event processors.Event) error {
		err := insert(ctx, tx, event)
		close(frozen)
		<-thawed.Done()
		return err
	}, pgonce.Options{})
	ended := make(chan error, 1)
	go func() {
		// The call must get as far as its write in this time, and the next owner then waits it out.
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		ended <- old.Handle(ctx, event)
	}()
	select {
	case <-frozen:
	case err := <-ended:
		t.Fatalf("the call ended before it froze: %v", err)
	}
	want(t, processorstest.Call(t.Context(), open(t, url, insert, pgonce.Options{}), event), processorstest.Succeeded)
	thaw()
	if err := <-ended; err == nil {
		t.Error("the frozen call committed too")
	}
	if rows := db.Number("SELECT count(*) FROM effects"); rows != 1 {
		t.Errorf("%d rows", rows)
	}
}

func TestOldMarksArePrunedByARoleThatCannotCreate(t *testing.T) {
	db := database(t)
	db.Exec(`CREATE SCHEMA "App"`)
	options := pgonce.Options{Table: "App.done"}
	open(t, db.URL, insert, options).Close()
	db.Exec(`INSERT INTO "App".done SELECT n, now() - interval '36 days' FROM generate_series(1, 12000) n;
		INSERT INTO "App".done VALUES ('young', now() - interval '34 days');
		CREATE ROLE app LOGIN; GRANT USAGE ON SCHEMA "App" TO app; GRANT SELECT, INSERT, UPDATE, DELETE ON "App".done TO app`)
	open(t, strings.Replace(db.URL, "postgres@", "app@", 1), insert, options)
	harness.Eventually(t, "the old marks to go", func() bool { return db.Number(`SELECT count(*) FROM "App".done`) <= 1 })
	if db.Number(`SELECT count(*) FROM "App".done WHERE key = 'young'`) != 1 {
		t.Error("a young mark was pruned")
	}
}

func TestOpenShowsNoPassword(t *testing.T) {
	for _, url := range []string{"postgres://app:hunter2/@db/app", "postgres://app:hunter2@" + harness.FreeAddress(t) + "/app"} {
		if _, err := pgonce.Open(t.Context(), url, insert, pgonce.Options{}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}
