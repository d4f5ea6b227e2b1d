package erasure

import (
	"hash/maphash"
	"sync/atomic"
)

// harmlessSlots takes 256 KB. It holds the keys and common values of many providers, and stays in a core's cache.
const harmlessSlots = 1 << 15

// harmlessTexts remembers texts that mention no value of any erasure. Most of an event is keys and values that the
// events before it had too, so most of it need not be taken apart again. It is safe for concurrent use.
//
// A text is known by a 64-bit hash under a secret seed. One text in 2^49 is taken for another.
type harmlessTexts struct {
	seed  maphash.Seed
	slots [harmlessSlots]atomic.Uint64
}

func newHarmlessTexts() *harmlessTexts { return &harmlessTexts{seed: maphash.MakeSeed()} }

func (h *harmlessTexts) hash(text string) uint64 { return maphash.String(h.seed, text) }

func (h *harmlessTexts) has(hash uint64) bool { return h.slots[hash%harmlessSlots].Load() == hash }

func (h *harmlessTexts) add(hash uint64) { h.slots[hash%harmlessSlots].Store(hash) }
