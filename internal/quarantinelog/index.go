// Package quarantinelog reads and annotates the quarantine topic, for the ingress and for whatever reports on
// it. It keeps who sent each request and when, and nothing of what was sent.
package quarantinelog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// Owner is a source, by its first name, or one of its tenants.
type Owner struct{ Source, Tenant string }

// Usage is an amount for each owner. A source's amount includes its tenants'.
type Usage map[Owner]int64

// Add changes an owner's amount, which never goes below zero.
func (u Usage) Add(owner Owner, amount int64) {
	u[owner] += amount
	if u[owner] <= 0 {
		delete(u, owner)
	}
	if owner.Tenant != "" {
		u.Add(Owner{Source: owner.Source}, amount)
	}
}

// Of returns the amounts of an owner's whole source, and of the owner itself.
func (u Usage) Of(owner Owner) (source, own int64) { return u[Owner{Source: owner.Source}], u[owner] }

// Charge is how much of a limit on bytes a record of that size takes. Its minimum bounds the number of
// requests, and so the index's memory. A compressed body counts as inflated, since each check inflates it again.
func Charge(size, inflated int) int64 { return int64(max(size, inflated, 1<<10)) }

// Request is a request that waits.
type Request struct {
	Owner
	Offset, Bytes int64
	ReceivedAt    time.Time
}

// Index follows the quarantine topic. It is safe for concurrent use.
type Index struct {
	cluster *kafka.Cluster
	// reading holds a value while a [Index.CatchUp] runs. Unlike a mutex, a wait for it can be canceled.
	reading chan struct{}

	mu sync.Mutex
	// waiting has each source's requests, in the order of their offsets.
	waiting   map[string][]Request
	bytes     Usage
	notKept   map[string][]schemas.QuarantineNote
	claim     schemas.QuarantineNote
	next      int64
	expiredAt time.Time
}

// NewIndex returns an index that has read nothing yet.
func NewIndex(cluster *kafka.Cluster) *Index {
	return &Index{
		cluster: cluster, reading: make(chan struct{}, 1),
		waiting: map[string][]Request{}, bytes: Usage{}, notKept: map[string][]schemas.QuarantineNote{},
	}
}

// CatchUp reads the topic to where it ends now. After an error, the next call goes on from where this one stopped.
func (x *Index) CatchUp(ctx context.Context) error {
	select {
	case x.reading <- struct{}{}:
		defer func() { <-x.reading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	topic := x.cluster.Topics.Quarantine()
	ends, err := x.cluster.Ends(ctx, topic)
	if err != nil {
		return err
	}
	if x.Next() > ends[0] {
		x.reset() // the topic was made again
	}
	if next := x.Next(); next < ends[0] {
		for record, err := range x.cluster.ScanRange(ctx, topic, []int64{next}, ends[:1]) {
			if err != nil {
				return err
			}
			if err := x.apply(record); err != nil {
				return err
			}
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.next = ends[0]
	x.expire(time.Now())
	return nil
}

func (x *Index) reset() {
	x.mu.Lock()
	defer x.mu.Unlock()
	clear(x.waiting)
	clear(x.bytes)
	clear(x.notKept)
	x.next = 0
}

// apply passes over a record that hookline did not write.
func (x *Index) apply(record *kgo.Record) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch string(record.Key) {
	case schemas.QuarantineRequestKey:
		request, err := schemas.ParseQuarantinedRequest(record.Value)
		if errors.Is(err, schemas.ErrNewerFormat) {
			return err
		}
		if err == nil && time.Since(request.ReceivedAt) < schemas.QuarantineAge {
			// The names are copied, or they would keep the body in memory.
			owner := Owner{strings.Clone(request.Source), strings.Clone(request.Tenant)}
			kept := Request{Owner: owner, Offset: record.Offset, Bytes: Charge(len(record.Value), request.InflatedBytes), ReceivedAt: request.ReceivedAt}
			x.waiting[owner.Source] = append(x.waiting[owner.Source], kept)
			x.bytes.Add(owner, kept.Bytes)
		}
	case schemas.QuarantineNoteKey:
		if note, err := schemas.ParseQuarantineNote(record.Value); err == nil {
			x.applyNote(note)
		}
	}
	x.next = record.Offset + 1
	return nil
}

func (x *Index) applyNote(note schemas.QuarantineNote) {
	switch note.Kind {
	case schemas.QuarantineReleased, schemas.QuarantineErased:
		slices.Sort(note.Offsets)
		x.remove(note.Source, func(r Request) bool {
			_, released := slices.BinarySearch(note.Offsets, r.Offset)
			return released
		})
	case schemas.QuarantineDiscarded:
		if x.bytes[Owner{note.Source, note.Tenant}] > 0 {
			x.remove(note.Source, func(r Request) bool {
				return r.Offset < note.Before && (note.Tenant == "" || note.Tenant == r.Tenant)
			})
		}
		if note.Tenant == "" {
			delete(x.notKept, note.Source)
		}
	case schemas.QuarantineNotKept:
		// Counts are merged by the hour, so that a long flood takes little memory.
		notes := x.notKept[note.Source]
		if last := len(notes) - 1; last >= 0 && note.At.Sub(notes[last].At) < time.Hour {
			notes[last].Count += note.Count
		} else {
			x.notKept[note.Source] = append(notes, note)
		}
	case schemas.QuarantineClaimed:
		if x.claim.By == note.By || note.At.Sub(x.claim.At) > claimLife {
			x.claim = note
		}
	case schemas.QuarantineYielded:
		if x.claim.By == note.By {
			x.claim = schemas.QuarantineNote{}
		}
	}
}

func (x *Index) remove(source string, gone func(Request) bool) {
	for _, request := range x.waiting[source] {
		if gone(request) {
			x.bytes.Add(request.Owner, -request.Bytes)
		}
	}
	x.waiting[source] = slices.DeleteFunc(x.waiting[source], gone)
	if len(x.waiting[source]) == 0 {
		delete(x.waiting, source)
	}
}

// expire forgets what is too old. It looks at every request, and so does that once a minute at most.
func (x *Index) expire(now time.Time) {
	if now.Sub(x.expiredAt) < time.Minute {
		return
	}
	x.expiredAt = now
	oldest := now.Add(-schemas.QuarantineAge)
	for source := range x.waiting {
		x.remove(source, func(r Request) bool { return r.ReceivedAt.Before(oldest) })
	}
	for source, notes := range x.notKept {
		x.notKept[source] = slices.DeleteFunc(notes, func(n schemas.QuarantineNote) bool { return n.At.Before(oldest) })
	}
}

// Next is the offset of the first record that has not been read.
func (x *Index) Next() int64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.next
}

// Bytes is [Usage.Of] for the requests that wait.
func (x *Index) Bytes(owner Owner) (source, own int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.bytes.Of(owner)
}

// Counts says how many requests wait, for each source that has any.
func (x *Index) Counts() map[string]int {
	x.mu.Lock()
	defer x.mu.Unlock()
	counts := map[string]int{}
	for source, requests := range x.waiting {
		counts[source] = len(requests)
	}
	return counts
}

// Requests lists a source's requests from an offset on.
func (x *Index) Requests(source string, from int64) []Request {
	x.mu.Lock()
	defer x.mu.Unlock()
	first, _ := x.find(source, from)
	return slices.Clone(x.waiting[source][first:])
}

// Waits reports whether a request has been neither released nor discarded.
func (x *Index) Waits(request Request) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	_, found := x.find(request.Source, request.Offset)
	return found
}

func (x *Index) find(source string, offset int64) (position int, found bool) {
	return slices.BinarySearchFunc(x.waiting[source], offset, func(r Request, offset int64) int { return cmp.Compare(r.Offset, offset) })
}

// claimLife is how long a release stays interrupted after its ingress has died.
const claimLife = 15 * time.Second

// Claimant is the ingress that is releasing requests, or empty. Of two claims, the one that is first in the
// topic holds, so all readers agree.
func (x *Index) Claimant() string {
	x.mu.Lock()
	defer x.mu.Unlock()
	if time.Since(x.claim.At) > claimLife {
		return ""
	}
	return x.claim.By
}

// Write adds a note to the topic, dated now.
func Write(ctx context.Context, cluster *kafka.Cluster, note schemas.QuarantineNote) error {
	note.At = time.Now()
	return cluster.Write(ctx, note.Record(cluster.Topics.Quarantine()))
}
