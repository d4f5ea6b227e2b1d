package core

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"
)

// arrival is a settling event, in the order of the log.
type arrival struct {
	entry *entry
	// serial tells whether the entry is still this event's: it can go ahead of its time, and finish.
	serial int64
	until  time.Time
}

type heldEntry struct {
	entry ref
	value int64
	stage int8
}

// hold keeps an event back for the settle time, sorted among its object's. An event with no
// version stays behind all that came before it.
func (c *Core) hold(e *entry, now time.Time) {
	held, version := c.held[e.lane], c.detailOf(e).progress.Version
	h := heldEntry{entry: e.self, value: math.MinInt64}
	switch {
	case version.Known:
		h.value, h.stage = version.Value, version.Stage
	case len(held) > 0:
		h.value, h.stage = held[len(held)-1].value, held[len(held)-1].stage
	}
	at := sort.Search(len(held), func(i int) bool {
		return cmp.Or(cmp.Compare(held[i].value, h.value), cmp.Compare(held[i].stage, h.stage)) > 0
	})
	c.held[e.lane], e.settling = slices.Insert(held, at, h), true
	c.settling.push(arrival{entry: e, serial: e.serial, until: now.Add(c.rules.Settle)})
}

// releaseSettled hands over each event whose time is up, after those that sort before it.
//
// In a backlog the time that counts is the log's: the late event may be further on, unread, and
// waiting by the wall clock would copy the whole backlog into the state.
func (c *Core) releaseSettled(now time.Time, caughtUp bool) error {
	settledBefore := c.position.Clock.Add(-c.rules.Settle).UnixMicro()
	for c.settling.len() > 0 {
		first := c.settling.peek()
		e := first.entry
		if e.serial != first.serial || !e.settling {
			c.settling.pop()
			continue
		}
		due := e.receivedAt < settledBefore || c.rules.Settle == 0 || c.full() || caughtUp && !now.Before(first.until)
		if !due {
			return nil
		}
		c.settling.pop()
		for e.settling {
			held := c.held[e.lane]
			next := c.entries.at(held[0].entry)
			if c.held[e.lane] = held[1:]; len(held) == 1 {
				delete(c.held, e.lane)
			}
			next.settling = false
			// The clock chose this order, so a new owner could choose another.
			c.commitFirst(next)
			if err := c.load(next); err != nil {
				return err
			}
			if err := c.handOver(next, now); err != nil {
				return err
			}
		}
	}
	return nil
}
