package embedded

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
)

var givenPorts sync.Map

// FreePort finds a loopback port that nothing listens on, and never gives the same one twice. It
// lies below the range that Linux and macOS use for outgoing connections, one of which could
// otherwise take it while its service restarts.
func FreePort() (int, error) {
	const first, last = 15000, 32767
	var err error
	for range 100 {
		port := first + rand.N(last-first)
		if _, given := givenPorts.LoadOrStore(port, true); given {
			continue
		}
		if err = tryPort(port); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free loopback port: %w", err)
}

func tryPort(port int) error {
	listener, err := net.Listen("tcp", Loopback(port))
	if err != nil {
		return err
	}
	return listener.Close()
}

// lastingPort is the port that the service in dir had last time, if it is free, so that its clients
// outlast a restart of dev.
func lastingPort(dir string) (int, error) {
	path := filepath.Join(dir, "port")
	text, _ := os.ReadFile(path) // there is none at the first start
	if port, _ := strconv.Atoi(string(text)); port > 0 && tryPort(port) == nil {
		return port, nil
	}
	port, err := FreePort()
	if err != nil {
		return 0, err
	}
	return port, errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, []byte(strconv.Itoa(port)), 0o600))
}

// Loopback is the address of a port on this machine.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
