package core

import (
	"container/heap"
	"fmt"
	"time"

	"github.com/hookline/hookline/schemas"
)

// entry is an unfinished event. Once it is committed only this much stays in memory.
type entry struct {
	serial     int64
	receivedAt int64 // Unix microseconds
	due        int64 // Unix nanoseconds
	// barrier is the Sequence of the checkpoint that must be committed before the next call.
	barrier      int64
	self, lane   ref
	next         ref // in the lane
	older, newer ref // in the waiting list
	detail       ref // 0 while it is on disk only
	charge       int32
	suspicion    schemas.Suspicion
	// tried is set after a failed call, and stored once a checkpoint holds the event.
	tried, stored, dirty, counted, running, settling, finished bool
}

type detail struct {
	progress schemas.Progress
	event    *schemas.Event
}

// lane holds one object's unfinished events. Only its head is ever called.
type lane struct {
	object     schemas.Hash
	head, tail ref
	// entries counts all that refer to the lane.
	entries int32
}

// detailOf is for an entry that is new or loaded.
func (c *Core) detailOf(e *entry) *detail { return c.details.at(e.detail) }

func (c *Core) attach(e *entry, d detail) {
	e.detail = c.details.take()
	*c.detailOf(e) = d
}

// unload leaves an entry's progress and event on disk only.
func (c *Core) unload(e *entry) {
	if e.detail != 0 {
		*c.detailOf(e) = detail{}
		c.details.give(e.detail)
		e.detail = 0
	}
}

func (c *Core) laneOf(e *entry) *lane { return c.lanes.at(e.lane) }

// push appends e to its lane and reports whether it is the head.
func (c *Core) push(e *entry) bool {
	l := c.laneOf(e)
	if l.head == 0 {
		l.head = e.self
	} else {
		c.entries.at(l.tail).next = e.self
	}
	l.tail = e.self
	return l.head == e.self
}

// minCharge is what an event counts for at least, so that the cap on waiting bytes bounds the
// number of entries, and with it memory: 4 GiB is two million of them.
const minCharge = 2 << 10

func (c *Core) newEntry(event *schemas.Event) *entry {
	c.position.Serial++
	e := c.track(c.position.Serial, detail{event: event, progress: schemas.Progress{
		Object: event.Object(), Bytes: len(event.Payload), ReceivedAt: event.ReceivedAt, Version: event.Version,
	}})
	c.touch(e)
	return e
}

func (c *Core) track(serial int64, d detail) *entry {
	object := d.progress.Object
	own := c.objects[object]
	if own == 0 {
		own = c.lanes.take()
		*c.lanes.at(own), c.objects[object] = lane{object: object}, own
	}
	c.lanes.at(own).entries++
	self := c.entries.take()
	e := c.entries.at(self)
	*e = entry{
		serial: serial, self: self, lane: own,
		receivedAt: d.progress.ReceivedAt.UnixMicro(), charge: int32(max(d.progress.Bytes, minCharge)),
	}
	c.attach(e, d)
	c.waiting.add(&c.entries, e)
	return e
}

// remove forgets a finished event, and lets the next of its object go.
func (c *Core) remove(e *entry, now time.Time) error {
	l := c.laneOf(e)
	c.waiting.remove(&c.entries, e)
	c.open.forget(e)
	c.unload(e)
	if e.finished = true; !e.dirty { // or else Seal gives it back
		c.entries.give(e.self)
	}
	if l.entries--; l.entries == 0 {
		delete(c.objects, l.object)
		c.lanes.give(e.lane)
	}
	if l.head != e.self {
		return nil
	}
	if l.head = e.next; l.head == 0 {
		l.tail = 0
		return nil
	}
	return c.schedule(c.entries.at(l.head), now)
}

// load brings an entry's progress and event into memory.
func (c *Core) load(e *entry) error {
	if e.detail == 0 {
		value, err := c.committed.Value(schemas.SerialKey(schemas.StateProgress, e.serial))
		if err != nil {
			return err
		}
		progress, err := schemas.ParseProgress(value)
		if err != nil {
			return fmt.Errorf("progress of waiting event %d: %w", e.serial, err)
		}
		c.attach(e, detail{progress: progress})
	}
	if c.detailOf(e).event == nil {
		value, err := c.committed.Value(schemas.SerialKey(schemas.StateEvent, e.serial))
		if err != nil {
			return err
		}
		return c.decode(e, value)
	}
	return nil
}

func (c *Core) decode(e *entry, value []byte) error {
	event, err := schemas.DecodeEvent(value)
	if err != nil {
		return fmt.Errorf("waiting event %d: %w", e.serial, err)
	}
	d := c.detailOf(e)
	d.event, d.progress.Version = &event, event.Version
	return nil
}

// waitingList holds every entry, oldest first.
type waitingList struct {
	oldest, newest ref
	events, bytes  int64
}

func (w *waitingList) add(entries *pool[entry], e *entry) {
	if e.older = w.newest; e.older == 0 {
		w.oldest = e.self
	} else {
		entries.at(e.older).newer = e.self
	}
	w.newest = e.self
	w.events++
	w.bytes += int64(e.charge)
}

func (w *waitingList) remove(entries *pool[entry], e *entry) {
	if e.older == 0 {
		w.oldest = e.newer
	} else {
		entries.at(e.older).newer = e.newer
	}
	if e.newer == 0 {
		w.newest = e.older
	} else {
		entries.at(e.newer).older = e.older
	}
	w.events--
	w.bytes -= int64(e.charge)
}

// queue is first in, first out.
type queue[T any] struct {
	items []T
	first int
}

func (q *queue[T]) len() int    { return len(q.items) - q.first }
func (q *queue[T]) push(item T) { q.items = append(q.items, item) }
func (q *queue[T]) peek() T     { return q.items[q.first] }

func (q *queue[T]) pop() T {
	item := q.items[q.first]
	if q.first++; q.first*2 >= len(q.items) {
		left := copy(q.items, q.items[q.first:])
		clear(q.items[left:])
		q.items, q.first = q.items[:left], 0
	}
	return item
}

type sleeper struct {
	due   int64
	entry ref
}

// dueHeap has the entry that is due first on top.
type dueHeap []sleeper

func (h dueHeap) Len() int           { return len(h) }
func (h dueHeap) Less(i, j int) bool { return h[i].due < h[j].due }
func (h dueHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *dueHeap) Push(s any)        { *h = append(*h, s.(sleeper)) }
func (h *dueHeap) pop() ref          { return heap.Pop(h).(sleeper).entry }

func (h *dueHeap) Pop() any {
	last := len(*h) - 1
	s := (*h)[last]
	*h = (*h)[:last]
	return s
}
