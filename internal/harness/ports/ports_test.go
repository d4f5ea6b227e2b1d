package ports

import (
	"errors"
	"net"
	"runtime"
	"syscall"
	"testing"

	"github.com/hookline/hookline/internal/embedded"
)

func TestAReservedPortIsFreeForItsServerAndForNoOtherClaim(t *testing.T) {
	port, err := Reserve()
	if err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	if err := claim(port); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("a second claim gave %v", err)
	}
	listener, err := net.Listen("tcp", embedded.Loopback(port))
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
}
