// Package shapes learns which fields and JSON types each source's events have, and notices when they change. It does no I/O.
//
// This package is hookline's own: its API can change in any release.
package shapes

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/hookline/hookline/schemas"
)

const (
	// maxTypes is for one source. Stripe and GitHub each have under 300.
	maxTypes = 500
	// maxAllFields keeps a tracker to about 200 MB.
	maxAllFields = 250_000
	// A tracker reads bytesPerSecond of payloads, which takes about 2% of a core. After a quiet time it reads up to burstBytes.
	bytesPerSecond, burstBytes = 1 << 20, 8 << 20
)

// Batch lists the events of one insert that can be learned from. It only notes where each is, since few are read under load.
type Batch struct {
	groups map[Key]*group
}

type group struct {
	events []position
	bytes  int
}

type position struct {
	at     int64
	number int
}

// Add notes an event under a number of the caller's choice. It leaves out those that say nothing of what the
// provider's webhooks look like now: replays, thin events, and whatever came from the provider's API.
func (b *Batch) Add(e *schemas.Event, number int) {
	if e.Origin != schemas.OriginWebhook || e.Snapshot || e.Thin || len(e.Payload) > largestPayload {
		return
	}
	key := Key{Source: e.StableSource(), EventType: e.Type}
	g := b.groups[key]
	if g == nil {
		if b.groups == nil {
			b.groups = map[Key]*group{}
		}
		g = &group{}
		b.groups[key] = g
	}
	g.events = append(g.events, position{at: e.ReceivedAt.UnixNano(), number: number})
	g.bytes += len(e.Payload)
}

// Tracker has the shapes that one shard of the sink has seen. It is not safe for concurrent use.
type Tracker struct {
	profiles map[Key]*profile
	// types counts the profiles of each source.
	types  map[string]int
	fields int
	// allowance is how many bytes may be read, as of refilledAt.
	allowance  float64
	refilledAt time.Time

	changes []Change
	maps    []Map
}

// NewTracker returns one that knows nothing.
func NewTracker() *Tracker { return &Tracker{profiles: map[Key]*profile{}, types: map[string]int{}} }

// profile returns nil if the type is new and there is no room for it.
func (t *Tracker) profile(key Key) *profile {
	if t.profiles[key] == nil && t.types[key.Source] < maxTypes {
		key = Key{Source: strings.Clone(key.Source), EventType: strings.Clone(key.EventType)}
		t.profiles[key] = &profile{Key: key, tracker: t}
		t.types[key.Source]++
	}
	return t.profiles[key]
}

// Learn reads as many of a batch's events as the allowance permits. It passes over a batch whose name it saw last, as
// after a crash. load returns the event with a number, redacted.
func (t *Tracker) Learn(b *Batch, name uint64, now time.Time, load func(number int) *schemas.Event) {
	t.allowance = min(burstBytes, max(t.allowance, 0)+now.Sub(t.refilledAt).Seconds()*bytesPerSecond)
	t.refilledAt = now
	keys := make([]Key, 0, len(b.groups))
	for key := range b.groups {
		keys = append(keys, key)
	}
	// Rare types go first, and leave what they do not need to the busy ones.
	slices.SortFunc(keys, func(x, y Key) int { return cmp.Compare(b.groups[x].bytes, b.groups[y].bytes) })
	for i, key := range keys {
		p, g := t.profile(key), b.groups[key]
		if p == nil || p.batch == name {
			continue
		}
		p.batch = name
		share := max(t.allowance/float64(len(keys)-i), 1)
		stride := min(int(float64(g.bytes)/share)+1, len(g.events))
		slices.SortFunc(g.events, func(x, y position) int { return cmp.Or(cmp.Compare(x.at, y.at), x.number-y.number) })
		p.learn(len(g.events), stride, func(i int) *sample {
			e := load(g.events[i].number)
			t.allowance -= float64(len(e.Payload))
			return newSample(e)
		})
	}
}

// learn observes one event in stride, and always the last, so that a change is met in the batch in which it began. When an
// event is a surprise, a binary search finds the first such among those that were passed over, and a whole run is read from there.
func (p *profile) learn(count, stride int, read func(i int) *sample) {
	surprises := func(e *sample) bool { return e != nil && p.surprises(e) }
	for next, readAllUntil := 0, 0; next < count; {
		i := next
		if next >= readAllUntil {
			i = min(next+stride, count) - 1
		}
		e := read(i)
		if surprises(e) {
			if i > next {
				i = next + sort.Search(i-next, func(n int) bool { return surprises(read(next + n)) })
				e = read(i)
				p.walk(e)
			}
			readAllUntil = i + runLength
		}
		if e != nil {
			p.observe(e)
		}
		next = i + 1
	}
}
