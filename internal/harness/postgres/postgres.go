// Package postgres runs the PostgreSQL and PgBouncer that are installed on this machine, for tests and benchmarks.
package postgres

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookline/hookline/internal/harness/ports"
	"github.com/hookline/hookline/internal/harness/process"
	"github.com/hookline/hookline/internal/retry"
)

// Server is a database of its own on loopback. It does not sync its writes.
type Server struct {
	URL string

	dir      string
	port     int
	output   io.Writer
	owner    *syscall.Credential
	running  *process.Process
	bouncers []*process.Process
}

// New makes an empty database, whose programs will log to output.
func New(output io.Writer) (*Server, error) {
	port, err := ports.Reserve()
	if err != nil {
		return nil, err
	}
	// The postgres user could not enter the parent of a test's own folder.
	dir, err := os.MkdirTemp("", "hookline-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: urlAt(port), dir: dir, port: port, output: output}
	if err := s.initialize(); err != nil {
		s.Remove()
		return nil, fmt.Errorf("%w: install postgresql and pgbouncer", err)
	}
	return s, nil
}

func (s *Server) initialize() error {
	if os.Geteuid() == 0 { // neither program runs as root
		account, err := user.Lookup("postgres")
		if err != nil {
			return err
		}
		uid, _ := strconv.Atoi(account.Uid) // these IDs are numeric on every Unix
		gid, _ := strconv.Atoi(account.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(s.dir, uid, gid); err != nil {
			return err
		}
	}
	return s.command("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "--no-sync").Run()
}

func urlAt(port int) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", port)
}

// Start starts the server, or brings it back with its data and on its port.
func (s *Server) Start(ctx context.Context) (err error) {
	s.running, err = serve(ctx, s.URL, s.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", "", "-F"))
	return err
}

// Stop ends the server and its clients' transactions.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Signal(syscall.SIGINT)
		_ = s.running.Wait() // it ends by the signal
	}
}

// Remove ends every program, and deletes the data.
func (s *Server) Remove() {
	for _, bouncer := range s.bouncers {
		bouncer.Kill()
	}
	s.Stop()
	_ = os.RemoveAll(s.dir)
}

// StartBouncer starts PgBouncer in transaction mode, with a few connections to the server, and returns its URL.
func (s *Server) StartBouncer(ctx context.Context, connections int) (string, error) {
	port, err := ports.Reserve()
	if err != nil {
		return "", err
	}
	config := fmt.Sprintf("[databases]\npostgres = host=127.0.0.1 port=%d user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n"+
		"unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = %d\n", s.port, port, connections)
	if err := os.WriteFile(filepath.Join(s.dir, "pgbouncer.ini"), []byte(config), 0o644); err != nil {
		return "", err
	}
	bouncer, err := serve(ctx, urlAt(port), s.command("pgbouncer", "pgbouncer.ini"))
	if err != nil {
		return "", err
	}
	s.bouncers = append(s.bouncers, bouncer)
	return urlAt(port), nil
}

// command finds a program on the PATH, or where Debian keeps it.
func (s *Server) command(name string, args ...string) *exec.Cmd {
	for _, pattern := range []string{"/usr/lib/postgresql/*/bin/", "/usr/sbin/"} {
		if found, _ := filepath.Glob(pattern + name); len(found) > 0 {
			name = found[len(found)-1]
			break
		}
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	cmd.Stdout, cmd.Stderr = s.output, s.output
	return cmd
}

// serve starts a program, and waits until it answers at url.
func serve(ctx context.Context, url string, cmd *exec.Cmd) (*process.Process, error) {
	ctx, cancel := context.WithTimeout(ctx, 90*time.Second)
	defer cancel()
	server, err := process.Start(cmd)
	if err != nil {
		return nil, err
	}
	for {
		conn, err := pgx.Connect(ctx, url)
		if err == nil {
			return server, conn.Close(ctx)
		}
		if server.Exited() || !retry.Sleep(ctx, 20*time.Millisecond) {
			server.Kill()
			return nil, fmt.Errorf("%s does not answer: %w", cmd.Path, err)
		}
	}
}
