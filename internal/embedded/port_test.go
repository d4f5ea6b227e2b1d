package embedded

import (
	"net"
	"path/filepath"
	"testing"
)

func TestAServiceMovesOnlyWhenItsPortIsTaken(t *testing.T) {
	dir := t.TempDir()
	port := func() int {
		port, err := stablePort(filepath.Join(dir, "port"))
		if err != nil {
			t.Fatal(err)
		}
		return port
	}
	first := port()
	if again := port(); again != first {
		t.Errorf("it moved from the free port %d to %d", first, again)
	}
	other, err := net.Listen("tcp", Loopback(first))
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	if port() == first {
		t.Error("it was given a port that is taken")
	}
}
