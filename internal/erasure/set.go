// Package erasure tells every reader of Kafka which events are erased. Kafka cannot delete one record, so whatever
// passes a record on must first ask a [Set], which a [Log] keeps up to date.
//
// This package is hookline's own: its API can change in any release.
package erasure

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"strings"
	"time"
	"unsafe"

	"github.com/hookline/hookline/schemas"
)

// Mark stands for an erased error.
const Mark = "[erased]"

// Kept is what payload_kept says of an erased event.
const Kept = "erased"

// pseudonymPrefix begins what replaces an ID that mentions an erased value.
const pseudonymPrefix = "erased-"

// Set is some erasures, ready to be looked up. It never changes. The nil Set has none, and costs a reader nothing.
type Set struct {
	erasures []*schemas.Erasure
	// salts has one salt, unless an installation's first two erasures ran at once.
	salts          []string
	events, values index
	// harmless belongs to values, and is shared with it.
	harmless *harmlessTexts
	// left has the erasures in the indexes that [Set.Only] has left out.
	left map[*schemas.Erasure]bool
	// latest spares newer events the search for values.
	latest time.Time
	// times has each erasure's time, in order.
	times []time.Time
}

// index is sorted by hash.
type index []indexEntry

type indexEntry struct {
	hash    schemas.Hash
	erasure *schemas.Erasure
}

func compareEntries(a, b indexEntry) int { return bytes.Compare(a.hash[:], b.hash[:]) }

func (x index) with(hashes []byte, erasure *schemas.Erasure) index {
	for size := len(schemas.Hash{}); len(hashes) >= size; hashes = hashes[size:] {
		x = append(x, indexEntry{schemas.Hash(hashes), erasure})
	}
	return x
}

// find returns the entries with a hash. It searches by the first eight bytes, which compare as one number.
func (x index) find(hash schemas.Hash) index {
	prefix := binary.BigEndian.Uint64(hash[:])
	first := sort.Search(len(x), func(i int) bool { return binary.BigEndian.Uint64(x[i].hash[:]) >= prefix })
	for first < len(x) && bytes.Compare(x[first].hash[:], hash[:]) < 0 {
		first++
	}
	end := first
	for end < len(x) && x[end].hash == hash {
		end++
	}
	return x[first:end]
}

// NewSet returns nil for no erasures.
func NewSet(erasures ...*schemas.Erasure) *Set {
	s := &Set{erasures: erasures, harmless: newHarmlessTexts()}
	for _, e := range erasures {
		s.events, s.values = s.events.with(e.Events, e), s.values.with(e.Values, e)
		if !slices.Contains(s.salts, e.Salt) {
			s.salts = append(s.salts, e.Salt)
		}
	}
	slices.SortFunc(s.events, compareEntries)
	slices.SortFunc(s.values, compareEntries)
	return s.Only(func(*schemas.Erasure) bool { return true })
}

// Only returns the set of the erasures that keep accepts. It shares the indexes.
func (s *Set) Only(keep func(*schemas.Erasure) bool) *Set {
	if s == nil {
		return nil
	}
	part := &Set{salts: s.salts, events: s.events, values: s.values, harmless: s.harmless, left: map[*schemas.Erasure]bool{}}
	for e := range s.left {
		part.left[e] = true
	}
	for _, e := range s.erasures {
		if !keep(e) {
			part.left[e] = true
			continue
		}
		part.erasures, part.times = append(part.erasures, e), append(part.times, e.At)
	}
	if len(part.erasures) == 0 {
		return nil
	}
	slices.SortFunc(part.times, time.Time.Compare)
	part.latest = part.times[len(part.times)-1]
	return part
}

// All lists the records in the order in which they were written.
func (s *Set) All() []*schemas.Erasure {
	if s == nil {
		return nil
	}
	return s.erasures
}

// Count counts the erasures, each of which may have several records.
func (s *Set) Count() int {
	ids := map[string]bool{}
	for _, e := range s.All() {
		ids[e.ID] = true
	}
	return len(ids)
}

// Latest is the time of the latest erasure.
func (s *Set) Latest() time.Time {
	if s == nil {
		return time.Time{}
	}
	return s.latest
}

func (s *Set) finds(x index, hash schemas.Hash, applies func(*schemas.Erasure) bool) bool {
	return s.anyApplies(x.find(hash), applies)
}

func (s *Set) anyApplies(entries index, applies func(*schemas.Erasure) bool) bool {
	return slices.ContainsFunc(entries, func(entry indexEntry) bool { return !s.left[entry.erasure] && applies(entry.erasure) })
}

// EventHash names an event in [schemas.Erasure.Events].
func EventHash(source, tenant, id string) schemas.Hash {
	return schemas.HashOf("x", source, tenant, id)
}

// lists reports whether an erasure has found this event, or another copy of it.
func (s *Set) lists(e *schemas.Event) bool {
	if len(s.events) == 0 {
		return false
	}
	// Past its window, an ID that is a hash of the body names another event.
	applies := func(erasure *schemas.Erasure) bool { return e.Window == 0 || e.ReceivedAt.Sub(erasure.At) <= e.Window }
	return s.finds(s.events, EventHash(e.Source, e.Tenant, e.ID), applies) ||
		e.FirstSource != "" && s.finds(s.events, EventHash(e.FirstSource, e.Tenant, e.ID), applies)
}

// ListsHash reports whether an erasure has an [EventHash].
func (s *Set) ListsHash(hash schemas.Hash) bool {
	return s != nil && s.finds(s.events, hash, func(*schemas.Erasure) bool { return true })
}

// Has reports whether an event is erased: an erasure lists it, or it is older than one and mentions a value of that one.
func (s *Set) Has(e *schemas.Event) bool { return s != nil && s.has(e) }

// writeDelay is far more than a record takes to reach Kafka after it is stamped, by any machine's clock.
const writeDelay = 10 * time.Minute

// HasStored is [Set.Has] for a record of the events topic, and is much faster on a backlog. An erasure lists
// the events that the topic had, so values are looked for only if one ran before the record was written.
func (s *Set) HasStored(e *schemas.Event, writtenAt time.Time) bool {
	if s == nil {
		return false
	}
	next, _ := slices.BinarySearchFunc(s.times, happenedAt(e), time.Time.Compare)
	if next < len(s.times) && s.times[next].Sub(writtenAt) < writeDelay {
		return s.has(e)
	}
	return s.lists(e)
}

func (s *Set) has(e *schemas.Event) bool {
	if s.lists(e) {
		return true
	}
	at := happenedAt(e)
	if at.After(s.latest) {
		return false
	}
	search := s.search(e, at)
	return search.in(sharedString(e.Payload)) || search.in(e.ObjectID) || search.in(e.ID) ||
		slices.ContainsFunc(e.Headers, func(h schemas.Header) bool { return search.in(h.Value) })
}

func happenedAt(e *schemas.Event) time.Time {
	switch {
	case !e.OccurredAt.IsZero() && e.OccurredAt.Before(e.ReceivedAt):
		return e.OccurredAt
	case e.Replay != nil && !e.Replay.FirstReceivedAt.IsZero():
		return e.Replay.FirstReceivedAt
	}
	return e.ReceivedAt
}

// search looks for the values of the erasures that cover an event's source and tenant, and that are no older than at.
func (s *Set) search(e *schemas.Event, at time.Time) *mentions {
	source, firstSource, tenant := e.Source, e.FirstSource, e.Tenant
	applies := func(erasure *schemas.Erasure) bool {
		ofSource := len(erasure.Sources) == 0 || slices.Contains(erasure.Sources, source) || slices.Contains(erasure.Sources, firstSource)
		return ofSource && (erasure.Tenant == "" || erasure.Tenant == tenant) && !at.After(erasure.At)
	}
	return &mentions{set: s, applies: applies}
}

// Mentions reports whether any of some texts about an event, such as a handler's answer, mentions an erased value.
func (s *Set) Mentions(about *schemas.Event, texts ...string) bool {
	if s == nil {
		return false
	}
	at := happenedAt(about)
	return !at.After(s.latest) && slices.ContainsFunc(texts, s.search(about, at).in)
}

// Erase takes the payload and headers from an erased event, and replaces its IDs if they mention a value.
// It reports whether the event is erased.
func (s *Set) Erase(e *schemas.Event) bool {
	if !s.Has(e) {
		return false
	}
	*e = s.WithPseudonyms(*e)
	e.Payload, e.Headers = nil, nil
	return true
}

// WithPseudonyms replaces each of an erased event's IDs that mentions a value.
func (s *Set) WithPseudonyms(e schemas.Event) schemas.Event {
	e.ID, e.ObjectID, e.Version.Facet = s.pseudonym(&e, e.ID), s.pseudonym(&e, e.ObjectID), s.pseudonym(&e, e.Version.Facet)
	return e
}

// pseudonym gives equal IDs one name and different IDs different ones, so that counts of events and objects stay right.
func (s *Set) pseudonym(of *schemas.Event, id string) string {
	if strings.HasPrefix(id, pseudonymPrefix) || !s.search(of, time.Time{}).in(id) {
		return id
	}
	return pseudonymPrefix + schemas.HashOf(s.salts[0], pseudonymPrefix, id).String()[:20]
}

// EraseAttempt takes from an attempt what is erased, and reports whether there was any. An answer that mentions a
// value is erased even if its event is not: that event may be another customer's, in the same batch.
func (s *Set) EraseAttempt(a *schemas.Attempt) (changed bool) {
	if s == nil {
		return false
	}
	before := *a
	e := &schemas.Event{Source: a.Source, Tenant: a.Tenant, ID: a.EventID, ObjectID: a.ObjectID, ReceivedAt: a.ReceivedAt}
	if s.Erase(e) || s.Mentions(e, a.Error, a.Response) {
		a.EventID, a.ObjectID, a.Error, a.Response = e.ID, e.ObjectID, erasedError(a.Error), ""
	}
	return *a != before
}

// EraseDelivery replaces each event's ID in a delivery's row that mentions a value, and reports whether there was one.
func (s *Set) EraseDelivery(d *schemas.Delivery) (changed bool) {
	if s == nil {
		return false
	}
	replace := func(tenant string, id *string) {
		e := &schemas.Event{Source: d.Source, Tenant: tenant, ID: *id, ReceivedAt: d.ReceivedAt}
		s.Erase(e)
		changed = changed || e.ID != *id
		*id = e.ID
	}
	replace(d.Tenant, &d.EventID)
	for i := range d.Batch {
		replace(d.Batch[i].Tenant, &d.Batch[i].EventID)
	}
	return changed
}

// EraseText returns a remark that was made at some time, such as a change's detail, or [Mark] if it mentions a value.
func (s *Set) EraseText(text, source, tenant string, at time.Time) string {
	if s.Mentions(&schemas.Event{Source: source, Tenant: tenant, ReceivedAt: at}, text) {
		return Mark
	}
	return text
}

// EraseLetter takes from a dead letter what is erased, and reports whether there was any. The letter of an erased
// event can never be replayed, so it is discarded.
func (s *Set) EraseLetter(d *schemas.DeadLetter) (changed bool) {
	if s == nil || d.Erased {
		return false
	}
	d.Erased = s.Erase(&d.Event)
	texts := []string{d.Error}
	for _, failure := range d.Failures {
		texts = append(texts, failure.Error, failure.Response)
	}
	if !d.Erased && !s.Mentions(&d.Event, texts...) {
		return false
	}
	if d.Erased && d.Status == schemas.DeadLetterOpen {
		d.Status, d.ResolvedBy, d.ResolvedAt = schemas.DeadLetterDiscarded, "erasure", s.latest
		if d.At.After(s.latest) {
			d.ResolvedAt = d.At
		}
	}
	d.Error, d.Failures = erasedError(d.Error), slices.Clone(d.Failures)
	for i := range d.Failures {
		d.Failures[i].Error, d.Failures[i].Response = erasedError(d.Failures[i].Error), ""
	}
	return true
}

func erasedError(text string) string {
	if text == "" {
		return ""
	}
	return Mark
}

// sharedString views b as a string without copying it. No caller keeps the string.
func sharedString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
