package core

import (
	"time"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/schemas"
)

// clockSkew is how far an ingress's clock may be ahead of that of whoever erased.
const clockSkew = time.Minute

// SetErasures tells the core what is erased. Such an event's failures and dead letter then keep nothing of it, and if
// its erasure drops unfinished work, it is given up in place of being called. SetErasures returns the serials of
// the waiting events that the driver must have given up.
func (c *Core) SetErasures(erased *erasure.Set) (dropped []int64, err error) {
	c.erased, c.dropped = erased, erased.Only(func(e *schemas.Erasure) bool { return e.Drop })
	if c.dropped == nil {
		return nil, nil
	}
	latest := c.dropped.Latest().Add(clockSkew).UnixMicro()
	for next := c.waiting.oldest; next != 0; next = c.entries.at(next).newer {
		e := c.entries.at(next)
		if !e.inLane || e.receivedAt > latest { // one that settles or is held is looked at when it is handed over
			continue
		}
		wasLoaded := e.detail != 0
		if err := c.load(e); err != nil {
			return nil, err
		}
		if c.dropped.Has(c.detailOf(e).event) {
			dropped = append(dropped, e.serial)
		}
		if !wasLoaded {
			c.unload(e)
		}
	}
	return dropped, nil
}

// drop ends an erased event without a call. Its ID and version are remembered as any other's.
func (c *Core) drop(e *entry, now time.Time) error {
	c.fail(e, Failure{Class: schemas.ClassGivenUp}, 0, now)
	return c.remove(e, now)
}
