package core

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/schemas"
)

const (
	// checkpointBytes makes a checkpoint due at once: a transaction's fixed cost is small beside it.
	checkpointBytes = 1536 << 10
	// maxOpenBytes stops reading until the checkpoint before is committed.
	maxOpenBytes = 2 * checkpointBytes
	// idsPerPack keeps a pack at 256 KiB.
	idsPerPack = schemas.PackBytes / len(schemas.Hash{})
)

// changes is what happened between two checkpoints.
type changes struct {
	ids map[schemas.Hash]int64
	// packs holds the same IDs end to end, by expiry.
	packs    map[int64][]byte
	versions map[schemas.Hash]schemas.Highest
	dirty    []*entry
	removed  []int64
	// objectsToCommit holds the objects whose next call must wait for this checkpoint.
	objectsToCommit map[schemas.Hash]bool
	attempts        []schemas.AttemptPack
	outcomes        map[schemas.AttemptOutcome]int
	dead            []schemas.DeadLetter
	// bytes is about what the checkpoint will hold.
	bytes int
}

func newChanges() *changes {
	return &changes{
		ids: map[schemas.Hash]int64{}, packs: map[int64][]byte{}, versions: map[schemas.Hash]schemas.Highest{},
		objectsToCommit: map[schemas.Hash]bool{}, outcomes: map[schemas.AttemptOutcome]int{},
	}
}

// reset keeps the two large maps, which would otherwise grow anew for every checkpoint.
func (ch *changes) reset() {
	fresh := newChanges()
	clear(ch.ids)
	clear(ch.versions)
	fresh.ids, fresh.versions = ch.ids, ch.versions
	*ch = *fresh
}

func (ch *changes) addID(identity schemas.Hash, expires int64) {
	ch.ids[identity] = expires
	ch.packs[expires] = append(ch.packs[expires], identity[:]...)
}

func (ch *changes) addAttempt(attempt *schemas.Attempt) {
	if n := len(ch.attempts); n == 0 {
		ch.attempts = append(ch.attempts, schemas.AttemptPack{})
	} else if ch.attempts[n-1].Size() >= schemas.PackBytes {
		ch.attempts = append(ch.attempts, schemas.AttemptPack{Rows: make([]byte, 0, schemas.PackBytes+1<<10)})
	}
	pack := &ch.attempts[len(ch.attempts)-1]
	before := pack.Size()
	pack.Add(attempt)
	ch.bytes += pack.Size() - before
	ch.outcomes[attempt.Outcome]++
}

// touch notes that e must be written, unless it finishes first.
func (c *Core) touch(e *entry) {
	if !e.dirty {
		e.dirty = true
		c.open.dirty = append(c.open.dirty, e)
	}
	c.open.count(e, !e.stored)
}

// count says whether an entry's payload counts towards the checkpoint's bytes. That of a running
// call does not: it is likely to finish first, and the concurrency bounds those.
func (ch *changes) count(e *entry, counted bool) {
	switch {
	case counted && !e.counted:
		ch.bytes += int(e.charge)
	case !counted && e.counted:
		ch.bytes -= int(e.charge)
	}
	e.counted = counted
}

func (ch *changes) forget(e *entry) {
	if e.stored {
		ch.removed = append(ch.removed, e.serial)
		return
	}
	ch.count(e, false)
	if n := len(ch.dirty); ch.dirty[n-1] == e {
		ch.dirty[n-1], ch.dirty, e.dirty = nil, ch.dirty[:n-1], false
	}
}

// Need is how soon a checkpoint should be made.
type Need int

// The needs, from least to most.
const (
	NeedNone     Need = iota
	NeedPosition      // only the position moved
	NeedSoon          // there are outcomes or state to save
	NeedNow           // calls or reading wait for it
)

// Need says how soon [Core.Seal] should be called.
func (c *Core) Need() Need {
	open := c.open
	switch {
	case !c.announced, c.openBytes() >= checkpointBytes, c.blocked.len() > 0, c.awaited > c.position.Sequence, c.guard.solo != nil && !c.SoloReady():
		return NeedNow
	case len(open.attempts)+len(open.dirty)+len(open.removed) > 0:
		return NeedSoon
	case c.position.Next != c.durableNext:
		return NeedPosition
	}
	return NeedNone
}

// HasOutcomes reports whether a decision about some event is not committed yet.
func (c *Core) HasOutcomes() bool {
	return len(c.open.attempts) > 0 || c.sealed != nil && len(c.sealed.attempts) > 0
}

// Checkpoint is what one transaction must hold, beside a transactional handler's records.
type Checkpoint struct {
	Position schemas.Position
	// State is for the state partition, in this order. It ends with the position.
	State []*kgo.Record
	// Attempts are packs of rows, and Outcomes counts those rows.
	Attempts []schemas.AttemptPack
	Outcomes map[schemas.AttemptOutcome]int
	Dead     []schemas.DeadLetter
}

// Seal closes the open changes. Call it only when the checkpoint before is [Core.Committed].
// expired are state keys to delete, and clean says that no call is running and none will start.
func (c *Core) Seal(expired [][]byte, clean bool) (*Checkpoint, error) {
	ch := c.open
	records := make([]kgo.Record, 0, len(expired)+len(ch.packs)+len(ch.versions)+2*(len(ch.dirty)+len(ch.removed))+1)
	put := func(key, value []byte) { records = append(records, kgo.Record{Key: key, Value: value}) }
	for _, key := range expired { // first, since a version may have been set again
		put(key, nil)
	}
	for _, expires := range slices.Sorted(maps.Keys(ch.packs)) {
		for pack := range slices.Chunk(ch.packs[expires], idsPerPack*len(schemas.Hash{})) {
			c.position.Serial++
			put(schemas.IDsKey(expires, c.position.Serial), pack)
		}
	}
	const versionRecordBytes = 17 + 24
	buf := make([]byte, 0, len(ch.versions)*versionRecordBytes)
	for object, highest := range ch.versions {
		key := schemas.AppendVersionKey(buf[len(buf):], object)
		value := highest.AppendTo(key[len(key):])
		buf = value
		put(key, value)
	}
	for _, e := range ch.dirty {
		e.dirty = false
		if e.finished {
			c.entries.give(e.self)
			continue
		}
		d := c.detailOf(e)
		if !e.stored {
			value := d.event.Encode()
			put(schemas.SerialKey(schemas.StateEvent, e.serial), value)
			// From here on the entry keeps its own copy alive, not the whole batch it was fetched in.
			event, err := c.decode(e.serial, value)
			if err != nil {
				return nil, err
			}
			c.setEvent(e, event)
			e.stored, e.counted = true, false
		}
		put(schemas.SerialKey(schemas.StateProgress, e.serial), d.progress.Encode())
	}
	for _, serial := range ch.removed {
		put(schemas.SerialKey(schemas.StateProgress, serial), nil)
		put(schemas.SerialKey(schemas.StateEvent, serial), nil)
	}
	c.position.Sequence++
	c.position.Clean = clean
	c.announced = c.announced && !clean
	records = append(records, *c.position.Record())

	checkpoint := &Checkpoint{
		Position: c.position, State: make([]*kgo.Record, len(records)),
		Attempts: ch.attempts, Outcomes: ch.outcomes, Dead: ch.dead,
	}
	for i := range records {
		checkpoint.State[i] = &records[i]
	}
	c.sealed, c.open, c.spare = ch, c.spare, nil
	return checkpoint, nil
}

// Committed says that the sealed checkpoint is committed, and shows in the [Committed] state.
func (c *Core) Committed(checkpoint *Checkpoint, now time.Time) error {
	c.durable, c.durableNext = checkpoint.Position.Sequence, checkpoint.Position.Next
	c.announced = !checkpoint.Position.Clean
	for _, e := range c.sealed.dirty {
		if !e.dirty && !e.running { // one that was taken again for a new event is dirty
			c.unload(e)
		}
	}
	if c.entries.shrink() {
		c.details, c.lanes, c.sleeping = pool[detail]{}, pool[lane]{}, nil
		c.objects, c.unsettled = map[schemas.Hash]ref{}, map[ref][]unsettledEntry{}
	}
	c.routes.dropIdle()
	c.sealed.reset()
	c.sealed, c.spare = nil, c.sealed
	for range c.blocked.len() {
		if err := c.schedule(c.blocked.pop(), now); err != nil {
			return err
		}
	}
	return nil
}
