package shapes

import "time"

const (
	// A field is usual once it has been in minHits events, and missing from no more than one in hitsPerMiss.
	minHits, hitsPerMiss = 50, 50
	// runLength is how many events in a row confirm a change, or its end. A usual field misses so many by
	// chance once in 10^17 times.
	runLength = 10
	// halveAt makes old evidence fade.
	halveAt = 2000
	// lateMisses is the most that counts against a field for the time before it first came. A field that the
	// provider adds is then usual after 200 events.
	lateMisses = 4
)

// Watch is the evidence on whether something is nearly always there: a field, or one JSON type of a field.
type Watch struct {
	Hits   uint32 `ch:"hits"`
	Misses uint32 `ch:"misses"`
	// Streak counts the latest hits in a row, and Run the latest misses.
	Streak uint32 `ch:"streak"`
	Run    uint32 `ch:"run"`
	// Tenants is a Bloom filter of those that have had a hit. The events of others say nothing.
	Tenants uint64 `ch:"tenants"`
	// Suspect is set from the first miss of something usual. It outlasts single hits, because a provider
	// that rolls a change out sends both shapes for a while.
	Suspect     bool      `ch:"suspect"`
	MissAt      time.Time `ch:"miss_at"`
	MissTenant  string    `ch:"miss_tenant"`
	MissEventID string    `ch:"miss_event_id"`
	// Reported is set while a confirmed change lasts. Became is then the field's new type, if it has one.
	Reported   bool      `ch:"reported"`
	ReportedAt time.Time `ch:"reported_at"`
	Became     string    `ch:"became"`
}

// verdict is what one event makes of a watch.
type verdict int

const (
	unchanged verdict = iota
	suspected
	confirmed
	cleared
	ended
)

func (w *Watch) usual() bool { return w.Hits >= minHits && w.Misses*hitsPerMiss <= w.Hits }

func (w *Watch) knows(tenant uint64) bool { return w.Tenants&tenant == tenant }

// wouldSuspect reports whether a miss would be the first of a possible change.
func (w *Watch) wouldSuspect(e *sample, lastHit time.Time) bool {
	return !w.Suspect && w.usual() && w.knows(e.tenantBits) && !e.at.Before(lastHit)
}

func (w *Watch) hit(e *sample) verdict {
	w.Tenants |= e.tenantBits
	// The sink reads the partitions of a backlog unevenly, so events from before a change come after it.
	if w.Suspect && e.at.Before(w.MissAt) {
		return unchanged
	}
	w.Hits++
	w.Streak++
	w.Run = 0
	w.fade()
	switch {
	case w.Reported && w.Streak >= runLength:
		w.Suspect, w.Reported = false, false
		return ended
	case w.Suspect && w.Streak >= minHits:
		w.Suspect = false
		return cleared
	}
	return unchanged
}

func (w *Watch) miss(e *sample, lastHit time.Time) verdict {
	if !w.knows(e.tenantBits) {
		return unchanged
	}
	result := unchanged
	isLate := e.at.Before(lastHit)
	if w.wouldSuspect(e, lastHit) || w.Suspect && !w.Reported && !isLate && e.at.Before(w.MissAt) {
		w.Suspect, w.MissAt, w.MissTenant, w.MissEventID = true, e.at, e.tenant, e.id
		result = suspected
	}
	w.Misses++
	w.fade()
	if isLate {
		return result
	}
	w.Streak = 0
	w.Run++
	if w.Suspect && !w.Reported && w.Run >= runLength {
		w.Reported, w.ReportedAt = true, e.at
		return confirmed
	}
	return result
}

func (w *Watch) fade() {
	if w.Hits+w.Misses >= halveAt {
		w.Hits, w.Misses = w.Hits/2, w.Misses/2
	}
}
