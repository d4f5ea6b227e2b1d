package datadir

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestADataFolderHasOneDevWhichOthersCanFind(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	if _, err := Find(path); !errors.Is(err, ErrNoDev) {
		t.Errorf("before any dev: %v", err)
	}
	dir, err := Claim(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	want := Addresses{Kafka: "127.0.0.1:1"}
	if err := dir.Announce(want); err != nil {
		t.Fatal(err)
	}
	if _, err := Claim(t.Context(), path); err == nil || !strings.Contains(err.Error(), "another `hookline dev`") {
		t.Errorf("a second dev: %v", err)
	}
	if got, err := Find(path); err != nil || got != want {
		t.Errorf("found %v, %v", got, err)
	}
	if err := dir.lock.Close(); err != nil { // as kill -9 does
		t.Fatal(err)
	}
	if _, err := Find(path); !errors.Is(err, ErrNoDev) {
		t.Errorf("after a killed dev: %v", err)
	}
}
