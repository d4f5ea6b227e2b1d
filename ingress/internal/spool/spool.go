// Package spool is a queue on disk. Values that arrive together share one fsync, and leave a
// segment at a time.
//
// It is not Pebble, which ends the process when its log cannot be written: here a full disk is an
// answer of 503, and passes.
package spool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	// A segment is read whole, and is what a crash while draining sends twice.
	segmentBytes = 4 << 20
	suffix       = ".spool"
	keptSuffix   = ".damaged"
)

// Spool is one process's queue. One goroutine may take from it, and any number append.
type Spool struct {
	// ID names the folder for as long as it exists.
	ID string

	dir   string
	limit int64
	lock  *flock.Flock
	// first is the lowest segment number that may still be taken.
	first atomic.Int64

	// writing is held while a group is written, and guards file and next.
	writing sync.Mutex
	file    *os.File
	next    int64

	mu sync.Mutex
	// queued are the segments to take, oldest first. If file is set, it is the last one's.
	queued, setAside []*segment
	gathering        *group
	// unwritten is the size of the groups that are not on disk yet.
	unwritten, written int64
	failure            error
	failedAt           time.Time
	arrived            chan struct{}
}

type segment struct {
	number, values, bytes int64
	oldest                time.Time
}

// Open takes a folder for this process alone, with whatever an earlier one left in it.
func Open(dir string, limit int64) (*Spool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s := &Spool{dir: dir, limit: limit, lock: flock.New(filepath.Join(dir, "lock")), next: 1, arrived: make(chan struct{}, 1)}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another ingress is using %s: give each one a folder of its own", dir)
	}
	if err := errors.Join(s.load(), s.identify(), syncDir(filepath.Dir(dir))); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	return s, nil
}

func (s *Spool) load() error {
	files, err := os.ReadDir(s.dir) // in order of name, and so of number
	if err != nil {
		return err
	}
	for _, file := range files {
		name, isSegment := strings.CutSuffix(file.Name(), suffix)
		number, err := strconv.ParseInt(name, 10, 64)
		if !isSegment || err != nil {
			continue
		}
		c, size, err := s.read(number)
		found := &segment{number: number, values: int64(len(c.values)), bytes: size, oldest: c.oldest}
		if errors.Is(err, errNewerFormat) {
			return err
		} else if err != nil { // it shows in the depth as one value, and is tried again in its turn
			found.values, found.oldest = 1, time.Now()
		}
		s.queued = append(s.queued, found)
		s.written, s.next = s.written+size, number+1
	}
	return nil
}

func (s *Spool) identify() error {
	path := filepath.Join(s.dir, "id")
	id, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(id) == 0 {
		id = []byte(rand.Text())
		err = os.WriteFile(path, id, 0o600)
	}
	s.ID = string(id)
	return err
}

func (s *Spool) path(number int64) string {
	return filepath.Join(s.dir, fmt.Sprintf("%012d%s", number, suffix))
}

func (s *Spool) read(number int64) (contents, int64, error) {
	data, err := os.ReadFile(s.path(number))
	if err != nil {
		return contents{}, 0, err
	}
	c, err := parse(data)
	if err != nil {
		err = fmt.Errorf("%s: %w", s.path(number), err)
	}
	return c, int64(len(data)), err
}

// Close lets go of the folder. What is queued stays in it.
func (s *Spool) Close() error {
	s.seal()
	return s.lock.Close()
}

// Newest is the number of the newest segment that is queued, or 0.
func (s *Spool) Newest() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queued) == 0 {
		return 0
	}
	return s.queued[len(s.queued)-1].number
}

// Queued reports whether a segment has yet to leave the queue. No segment has the number 0.
func (s *Spool) Queued(number int64) bool { return number > 0 && number >= s.first.Load() }

// Segment is the oldest part of the queue.
type Segment struct {
	Values [][]byte
	// Damaged is set if the file held something unreadable beside Values, or has been cut short or deleted.
	Damaged bool
	// Unreadable is why a file that may be whole gave no values. Held is how many it should have.
	Unreadable error
	Held       int
	Path       string
}

// Oldest waits for a segment. It is the same one until [Spool.Remove] or [Spool.SetAside].
func (s *Spool) Oldest(ctx context.Context) (Segment, error) {
	for s.Newest() == 0 {
		select {
		case <-s.arrived:
		case <-ctx.Done():
			return Segment{}, ctx.Err()
		}
	}
	s.mu.Lock()
	oldest, only := s.queued[0], len(s.queued) == 1
	s.mu.Unlock()
	if only {
		s.seal()
	}
	c, _, err := s.read(oldest.number)
	taken := Segment{Values: c.values, Held: int(oldest.values), Path: s.path(oldest.number)}
	switch {
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE): // no fault of the file's
		return Segment{}, err
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		taken.Unreadable = err
	default:
		taken.Damaged = c.damaged || len(c.values) < taken.Held
	}
	return taken, nil
}

// Remove deletes the oldest segment. A damaged one is kept under another name, for a person to read;
// an empty file stands for one that has gone.
func (s *Spool) Remove(oldest Segment) (err error) {
	if oldest.Damaged {
		kept := fmt.Sprintf("%s.%d%s", oldest.Path, time.Now().Unix(), keptSuffix)
		if err = os.Rename(oldest.Path, kept); errors.Is(err, fs.ErrNotExist) {
			err = os.WriteFile(kept, nil, 0o600)
		}
	} else if err = os.Remove(oldest.Path); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.written -= s.pop().bytes
	}
	return err
}

// DamagedFiles counts the files that [Spool.Remove] has kept and nobody has deleted.
func (s *Spool) DamagedFiles() int {
	files, _ := os.ReadDir(s.dir) // a folder that cannot be read fails the appends too
	return len(slices.DeleteFunc(files, func(file fs.DirEntry) bool { return !strings.HasSuffix(file.Name(), keptSuffix) }))
}

// SetAside passes over the oldest segment, of which some values are left. It stays on disk and in
// the [Depth], and is queued again by the next [Open].
func (s *Spool) SetAside(left int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	oldest := s.pop()
	oldest.values = int64(left)
	s.setAside = append(s.setAside, oldest)
}

func (s *Spool) pop() *segment {
	oldest := s.queued[0]
	s.queued = s.queued[1:]
	s.first.Store(oldest.number + 1)
	return oldest
}

// Depth is what a spool holds.
type Depth struct {
	Values, Bytes int64
	// Oldest is zero if there are no values.
	Oldest time.Time
}

// Depth counts what is on disk.
func (s *Spool) Depth() Depth {
	s.mu.Lock()
	defer s.mu.Unlock()
	depth := Depth{Bytes: s.written}
	for _, held := range slices.Concat(s.setAside, s.queued) {
		if depth.Values += held.values; depth.Oldest.IsZero() && held.values > 0 {
			depth.Oldest = held.oldest
		}
	}
	return depth
}
