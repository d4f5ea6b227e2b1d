package harness

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/hookline/hookline/internal/harness/postgres"
)

// Postgres is a PostgreSQL server that belongs to one test.
type Postgres struct {
	*postgres.Server
	t testing.TB
}

// PrivatePostgres starts the PostgreSQL that is installed on this machine, on an empty database.
func PrivatePostgres(t testing.TB) *Postgres {
	t.Helper()
	server, err := postgres.New(newTranscript(t, "PostgreSQL"))
	Must(t, err)
	t.Cleanup(server.Remove)
	p := &Postgres{server, t}
	p.Start()
	return p
}

// Start brings a stopped server back, with its data and on its port.
func (p *Postgres) Start() {
	p.t.Helper()
	Must(p.t, p.Server.Start(p.t.Context()))
}

// Bouncer starts PgBouncer in transaction mode, with a few connections to the server, and returns its URL.
func (p *Postgres) Bouncer(connections int) string {
	p.t.Helper()
	url, err := p.StartBouncer(p.t.Context(), connections)
	Must(p.t, err)
	return url
}

// Exec runs statements on a connection of its own.
func (p *Postgres) Exec(sql string) {
	p.t.Helper()
	p.use(func(conn *pgx.Conn) error {
		_, err := conn.Exec(p.t.Context(), sql)
		return err
	})
}

// Number runs a query that gives one integer.
func (p *Postgres) Number(sql string) (number int) {
	p.t.Helper()
	p.use(func(conn *pgx.Conn) error { return conn.QueryRow(p.t.Context(), sql).Scan(&number) })
	return number
}

func (p *Postgres) use(do func(*pgx.Conn) error) {
	p.t.Helper()
	conn, err := pgx.Connect(p.t.Context(), p.URL)
	if err == nil {
		defer conn.Close(context.Background())
		err = do(conn)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}
