package store

import (
	"encoding/binary"

	"github.com/hookline/hookline/schemas"
)

// filter is a Bloom filter that touches one cache line for each hash. Nearly every ID is new, and
// asking Pebble for a key that it lacks costs as much as all the rest of a decision.
type filter struct {
	blocks [][8]uint64
	// room is how many more hashes it takes before it should be built again.
	room int
}

const (
	// At 12 bits a key, when it is full, one absent hash in 250 gets through.
	keysPerBlock = 512 / 12
	// maxBlocks is 16 MiB a partition, for 11 million keys. Past that, more lookups reach Pebble.
	maxBlocks = 16 << 20 / 64
)

// newFilter makes a filter with room for that many keys and as many again, or more if they are few.
func newFilter(keys int) filter {
	capacity := max(2*keys, min(8*keys, 2<<20), 16<<10)
	return filter{blocks: make([][8]uint64, min(capacity/keysPerBlock, maxBlocks)), room: capacity}
}

// locate needs no hashing of its own: the key is a hash.
func (f *filter) locate(hash schemas.Hash) (block *[8]uint64, bits uint64) {
	index := uint64(binary.LittleEndian.Uint32(hash[:])) * uint64(len(f.blocks)) >> 32
	return &f.blocks[index], binary.LittleEndian.Uint64(hash[8:])
}

func (f *filter) add(hash schemas.Hash) {
	block, bits := f.locate(hash)
	for i := range block {
		block[i] |= 1 << (bits >> (8 * i) & 63)
	}
	f.room--
}

func (f *filter) mayHave(hash schemas.Hash) bool {
	block, bits := f.locate(hash)
	for i := range block {
		if block[i]&(1<<(bits>>(8*i)&63)) == 0 {
			return false
		}
	}
	return true
}
