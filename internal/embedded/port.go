package embedded

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

var givenPorts sync.Map

// FreePort finds a loopback port that nothing listens on, and never returns the same one twice. The port is
// below the range that Linux and macOS use for outgoing connections, which could otherwise take it while its
// service restarts.
func FreePort() (int, error) {
	const first, last = 15000, 32767
	var err error
	for range 100 {
		port := first + rand.N(last-first)
		if _, given := givenPorts.LoadOrStore(port, true); given {
			continue
		}
		err = tryPort(port)
		if err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free loopback port: %w", err)
}

// tryPort binds without listening. A process that is forked meanwhile holds a copy of the socket until
// it execs, and a listening one would keep the port from the caller.
func tryPort(port int) error {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	syscall.CloseOnExec(socket)
	return errors.Join(
		syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1),
		syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}),
		syscall.Close(socket),
	)
}

// stablePort returns the port that the file at path noted last time, if it is free, so that a service's clients keep
// working after `hookline dev` restarts.
func stablePort(path string) (int, error) {
	text, _ := os.ReadFile(path) // there is none at the first start
	if port, _ := strconv.Atoi(string(text)); port > 0 && tryPort(port) == nil {
		givenPorts.Store(port, true)
		return port, nil
	}
	port, err := FreePort()
	if err != nil {
		return 0, err
	}
	return port, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(strconv.Itoa(port)), 0o600))
}

// Loopback is the address of a port on this machine.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
