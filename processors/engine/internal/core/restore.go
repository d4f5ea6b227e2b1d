package core

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hookline/hookline/schemas"
)

// Restore makes the core of a new owner, from the committed state and its last position. The
// position of a partition with no state must be Clean.
func Restore(rules Rules, committed Committed, last schemas.Position, owner string, random *rand.Rand, now time.Time) (*Core, error) {
	c := &Core{
		rules: rules, committed: committed, random: random, position: last,
		open: newChanges(), spare: newChanges(), objects: map[schemas.Hash]ref{}, held: map[ref][]heldEntry{},
		guard: guard{watching: !last.Clean && !rules.Transactional},
	}
	c.position.Owner, c.position.Sequence = owner, 0

	type turn struct {
		number int64
		entry  *entry
	}
	var turns []turn
	err := committed.EachProgress(func(serial int64, progress schemas.Progress) {
		e := c.track(serial, detail{progress: progress})
		e.stored, e.tried, e.suspicion = true, len(progress.Failures) > 0, progress.Suspicion
		if !progress.Due.IsZero() {
			e.due = progress.Due.UnixNano()
		}
		if progress.Turn == 0 {
			c.hold(e, now)
		} else {
			turns = append(turns, turn{progress.Turn, e})
		}
		c.unload(e)
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(turns, func(a, b turn) int { return cmp.Compare(a.number, b.number) })
	for _, t := range turns {
		c.turn = t.number
		dead, err := c.judge(t.entry, last.Clean, now)
		switch {
		case err != nil:
		case dead:
			err = c.remove(t.entry, now)
		case c.push(t.entry):
			err = c.schedule(t.entry, now)
		}
		if err != nil {
			return nil, err
		}
	}
	return c, c.Advance(now, false)
}

// MoveTo sets the position, when the events that it pointed to are gone.
func (c *Core) MoveTo(next int64, eventsTopicID string) {
	c.position.Next, c.position.EventsTopicID = next, eventsTopicID
}
