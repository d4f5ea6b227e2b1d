// Package deadletters lists, shows, replays and discards dead letters.
//
// This package is hookline's own: its API can change in any release.
package deadletters

import (
	"context"

	"github.com/hookline/hookline/operations"
)

// Queue is an installation's dead letters. It is safe for concurrent use, and worth keeping: it indexes
// what it has read, and then reads only what is new.
type Queue struct {
	inst  *operations.Installation
	index letterIndex
}

// Open reads nothing yet. The queue must be closed.
func Open(inst *operations.Installation) *Queue {
	q := &Queue{inst: inst, index: letterIndex{sources: inst.Sources, privacy: inst.Privacy, erasures: inst.Erased}}
	q.index.closed, q.index.markClosed = context.WithCancel(context.Background())
	return q
}

// Close frees the index, and cuts short a read that is under way.
func (q *Queue) Close() { q.index.close() }
