package harness

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/hookline/hookline/internal/embedded"
)

var sharedClickHouse = sync.OnceValues(func() (*embedded.ClickHouse, error) {
	dir, err := sharedDir("clickhouse")
	if err != nil {
		return nil, err
	}
	server, err := embedded.StartClickHouse(context.Background(), dir, slog.Default())
	if err == nil {
		atExit(server.Stop)
	}
	return server, err
})

// ClickHouse returns the URL of an empty database that no other test has.
func ClickHouse(t testing.TB) string {
	t.Helper()
	server, err := sharedClickHouse()
	if err != nil {
		t.Fatal(err)
	}
	suffix := "_" + strings.ToLower(rand.Text()[:10])
	if err := ConnectClickHouse(t, server.URL).Exec(t.Context(), "CREATE DATABASE hookline"+suffix); err != nil {
		t.Fatal(err)
	}
	return server.URL + suffix
}

// PrivateClickHouse starts a server for this test alone.
func PrivateClickHouse(t testing.TB, users ...embedded.ClickHouseUser) *embedded.ClickHouse {
	t.Helper()
	server, err := embedded.StartClickHouse(t.Context(), t.TempDir(), Log(t), users...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}

// ConnectClickHouse returns a client that is closed when the test ends.
func ConnectClickHouse(t testing.TB, url string) clickhouse.Conn {
	t.Helper()
	options, err := clickhouse.ParseDSN(url)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := clickhouse.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}
