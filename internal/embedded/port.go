package embedded

import (
	"fmt"
	"math/rand/v2"
	"net"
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
		var listener net.Listener
		if listener, err = net.Listen("tcp", Loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("find a free loopback port: %w", err)
}

// Loopback is the address of a port on this machine.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
