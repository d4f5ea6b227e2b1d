package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/creack/pty"
)

// ClickHouse is the embedded ClickHouse. It keeps its password from one start to the next, and its ports if they are free.
type ClickHouse struct {
	*Child
	// URL names the database hookline over the native protocol, and holds the password.
	URL string
	// HTTPAddress is the host and port of the HTTP interface, for the same user.
	HTTPAddress string
	// User, Password, Database and NativeAddress are the parts of URL.
	User, Password, Database, NativeAddress string
}

// StartClickHouse starts a ClickHouse that keeps its data in dir, and returns when it answers
// queries. The first start on a machine fetches it, and says so on standard error.
func StartClickHouse(ctx context.Context, dir string, log *slog.Logger, users ...ClickHouseUser) (*ClickHouse, error) {
	if errNoLoader != nil {
		return nil, errNoLoader
	}
	library, err := fetchClickHouse(ctx, os.Stderr)
	if err != nil {
		return nil, err
	}
	password, err := stablePassword(dir)
	if err != nil {
		return nil, err
	}
	owner := ClickHouseUser{Name: clickHouseUser, Password: password, Grants: ownerGrants}
	cfg := clickHouseConfig{Users: append([]ClickHouseUser{owner}, users...)}
	var errs [3]error
	cfg.Dir, errs[0] = filepath.Abs(dir)
	cfg.NativePort, errs[1] = stablePort(filepath.Join(dir, "native_port"))
	cfg.HTTPPort, errs[2] = stablePort(filepath.Join(dir, "http_port"))
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	if err := cfg.write(); err != nil {
		return nil, err
	}
	child, err := service{
		name: "clickhouse", dir: dir, args: []string{"embedded-clickhouse", library}, openStdin: openTerminal,
		// If its port is taken, ClickHouse stays up without listening. Only a login with our password proves
		// that the listener is ours.
		ready: func(ctx context.Context) error {
			conn, err := clickhouse.Open(&clickhouse.Options{
				Addr: []string{Loopback(cfg.NativePort)},
				Auth: clickhouse.Auth{Database: "system", Username: owner.Name, Password: owner.Password},
			})
			if err != nil {
				return err
			}
			defer conn.Close()
			return conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS hookline")
		},
	}.start(ctx, log)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "clickhouse", User: url.UserPassword(owner.Name, owner.Password), Host: Loopback(cfg.NativePort), Path: "/hookline"}
	return &ClickHouse{
		Child: child, URL: address.String(), HTTPAddress: Loopback(cfg.HTTPPort),
		User: owner.Name, Password: owner.Password, Database: "hookline", NativeAddress: address.Host,
	}, nil
}

// stablePassword returns the password that is kept in dir, and makes one at the first start. Only the folder's
// owner can read it, because it also lets a query read that user's files.
func stablePassword(dir string) (string, error) {
	path := filepath.Join(dir, "password")
	text, _ := os.ReadFile(path) // there is none at the first start
	if password := strings.TrimSpace(string(text)); password != "" {
		return password, nil
	}
	password := rand.Text()
	return password, errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, []byte(password+"\n"), 0o600))
}

// openTerminal makes a pseudo-terminal. ClickHouse serves for as long as it waits at its interactive prompt
// there, so closing the master side stops it cleanly.
func openTerminal() (*os.File, io.Closer, error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	// The master must be non-blocking, because closing a blocking file has no effect during a read. It must
	// also be close-on-exec, because a copy inherited by another child would keep it open.
	syscall.ForkLock.RLock()
	fd, err := syscall.Dup(int(blocking.Fd()))
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, errors.Join(err, slave.Close())
	}
	if err := syscall.SetNonblock(fd, true); err != nil {
		return nil, nil, errors.Join(err, syscall.Close(fd), slave.Close())
	}
	master := os.NewFile(uintptr(fd), "terminal")
	go func() { _, _ = io.Copy(io.Discard, master) }()
	return slave, master, nil
}
