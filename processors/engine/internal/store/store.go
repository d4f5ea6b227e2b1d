// Package store caches the committed state of processors' partitions on local disk. Kafka holds
// the truth: the folder can be deleted whenever the process is not running.
package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/gofrs/flock"
)

// Store is one process's cache.
type Store struct {
	db   *pebble.DB
	lock *flock.Flock
}

// Open opens the first cache under dir that no other process has, so that replicas on one machine
// can share a data folder. It starts afresh if that cache is damaged.
func Open(dir string, log *slog.Logger) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("local state: %w", err)
	}
	for slot := 0; ; slot++ {
		path := filepath.Join(dir, fmt.Sprint(slot))
		lock := flock.New(path + ".lock")
		if locked, err := lock.TryLock(); err != nil {
			return nil, fmt.Errorf("local state: %w", err)
		} else if !locked {
			continue
		}
		db, err := pebble.Open(path, options(log))
		if err != nil {
			log.Warn("local state is unreadable, restoring it from Kafka", "path", path, "error", err)
			if err = os.RemoveAll(path); err == nil {
				db, err = pebble.Open(path, options(log))
			}
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("local state: %w", err), lock.Unlock())
		}
		return &Store{db: db, lock: lock}, nil
	}
}

func options(log *slog.Logger) *pebble.Options {
	o := &pebble.Options{
		// A crash loses the newest writes together with the offset that they reflect.
		DisableWAL:         true,
		FormatMajorVersion: pebble.FormatNewest,
		CacheSize:          96 << 20, // two memtables are charged to it
		MemTableSize:       32 << 20,
		// Few lookups get past the filter, so many overlapping tables cost less than merging them.
		L0CompactionThreshold: 16,
		L0StopWritesThreshold: 64,
		LBaseMaxBytes:         256 << 20,
		Logger:                pebbleLog{log},
	}
	o.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	o.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	return o
}

// Persist starts writing what is in memory, so that a restart after a crash reads a short tail.
func (s *Store) Persist() error {
	_, err := s.db.AsyncFlush()
	return err
}

// Close writes what is in memory and closes the cache.
func (s *Store) Close() error { return errors.Join(s.db.Flush(), s.db.Close(), s.lock.Unlock()) }

type pebbleLog struct{ log *slog.Logger }

func (pebbleLog) Infof(string, ...any) {}

func (l pebbleLog) Errorf(format string, args ...any) {
	l.log.Error("local state: " + fmt.Sprintf(format, args...))
}

// Fatalf must not return: Pebble calls it when it cannot go on.
func (pebbleLog) Fatalf(format string, args ...any) {
	panic("local state: " + fmt.Sprintf(format, args...) + " (delete the state folder: it is restored from Kafka)")
}
