package embedded_test

import (
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/harness"
)

func TestClickHouseKeepsItsDataAndAdmitsNoStranger(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "my <data> & more")
	server, err := embedded.StartClickHouse(t.Context(), dir, harness.Log(t))
	harness.Must(t, err)
	defer func() { server.Stop() }()
	conn := harness.ConnectClickHouse(t, server.URL)
	harness.Must(t, conn.Exec(t.Context(), "CREATE TABLE kept ENGINE = MergeTree ORDER BY n AS SELECT 1 AS n"))

	address, err := url.Parse(server.URL)
	harness.Must(t, err)
	stray, err := net.Dial("tcp", address.Host)
	harness.Must(t, err)
	_, err = stray.Write([]byte("\xffhello"))
	harness.Must(t, err)
	harness.Must(t, stray.Close())
	for want, user := range map[string]*url.Userinfo{"Authentication failed": url.UserPassword("hookline", "wrong"), "AST is too big": url.User("default")} {
		address.User, address.Path = user, "/default"
		stranger := harness.ConnectClickHouse(t, address.String())
		if err := stranger.Exec(t.Context(), "SELECT 1"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s got %v", user.Username(), err)
		}
		harness.Must(t, stranger.Close())
	}
	pid := server.PID()
	harness.Must(t, conn.Exec(t.Context(), "SELECT n FROM kept"))

	harness.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	harness.Eventually(t, "ClickHouse to be back on its port", func() bool {
		return server.PID() != pid && conn.Exec(t.Context(), "SELECT n FROM kept") == nil
	})
	harness.Must(t, conn.Close())
	server.Stop()
	before := *server
	server, err = embedded.StartClickHouse(t.Context(), dir, harness.Log(t))
	harness.Must(t, err)
	// A BI tool keeps what it was given at the first start.
	overHTTP := harness.ConnectClickHouse(t, "http://"+before.User+":"+before.Password+"@"+before.HTTPAddress+"/"+before.Database)
	harness.Must(t, overHTTP.Exec(t.Context(), "SELECT n FROM kept"))
	harness.Must(t, overHTTP.Close())
	if server.URL != before.URL {
		t.Error("the native address or the password has changed")
	}
	var rows uint64
	conn = harness.ConnectClickHouse(t, server.URL)
	defer conn.Close()
	if err := conn.QueryRow(t.Context(), "SELECT count() FROM kept").Scan(&rows); err != nil || rows != 1 {
		t.Errorf("%d rows were kept: %v", rows, err)
	}
}
