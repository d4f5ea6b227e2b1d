package embedded

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// localNPM puts first on the PATH an npm that hands over a small archive, and returns that archive's
// hash and the file in which npm notes each call.
func localNPM(t *testing.T) (hash, calls string) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	header := entries.WriteHeader(&tar.Header{Name: "package/" + chdbLibrary, Size: 7})
	_, body := entries.Write([]byte("library"))
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\necho \"$@\" >> '%s/calls'\ncp '%[1]s/lib.tgz' .\n", dir)
	if err := errors.Join(header, body, entries.Close(), zipped.Close(),
		os.WriteFile(filepath.Join(dir, "lib.tgz"), archive.Bytes(), 0o600), os.WriteFile(filepath.Join(dir, "npm"), []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return fmt.Sprintf("%x", sha256.Sum256(archive.Bytes())), filepath.Join(dir, "calls")
}

func TestSimultaneousFetchesDownloadOnce(t *testing.T) {
	hash, calls := localNPM(t)
	cache := t.TempDir()
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			_, err := chdbPackage{"lib", hash}.fetch(t.Context(), cache, io.Discard)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	library, _ := os.ReadFile(filepath.Join(cache, chdbLibrary))
	if made, _ := os.ReadFile(calls); string(library) != "library" || bytes.Count(made, []byte("lib@"+chdbVersion)) != 1 {
		t.Errorf("got %q from the calls %q", library, made)
	}
}

func TestAnArchiveWithAnotherHashIsNotUnpacked(t *testing.T) {
	localNPM(t)
	cache := t.TempDir()
	_, err := chdbPackage{"lib", "0123"}.fetch(t.Context(), cache, io.Discard)
	if _, absent := os.Stat(filepath.Join(cache, chdbLibrary)); err == nil || !strings.Contains(err.Error(), "SHA-256") || absent == nil {
		t.Errorf("got %v, and of the library %v", err, absent)
	}
}

func TestWithoutNPMTheOtherWayIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := (chdbPackage{name: "lib"}).fetch(t.Context(), t.TempDir(), io.Discard); err == nil || !strings.Contains(err.Error(), "clickhouse.url") {
		t.Errorf("got %v", err)
	}
}
