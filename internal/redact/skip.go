package redact

import (
	"encoding/binary"
	"slices"
	"strings"
)

// sieve finds where a text may hold one of some words. It looks at a few bytes every stride, which
// costs the same for any number of words. A hit may be only a piece of a word.
type sieve struct {
	stride int
	mask   uint32
	// grams are the pieces, one of which any stride must meet in a word. marked has their slots.
	grams  []uint32
	marked [1 << slotBits]bool
}

const (
	slotBits  = 12
	gramBytes = 4
)

func newSieve(words []string) *sieve {
	shortest := len(slices.MinFunc(words, func(a, b string) int { return len(a) - len(b) }))
	width := min(shortest, gramBytes)
	s := &sieve{stride: shortest - width + 1, mask: 1<<(8*width) - 1}
	for _, word := range words {
		padded := append([]byte(word), make([]byte, gramBytes)...)
		for i := range s.stride {
			gram := binary.LittleEndian.Uint32(padded[i:]) & s.mask
			s.grams, s.marked[slot(gram)] = append(s.grams, gram), true
		}
	}
	return s
}

func slot(gram uint32) uint32 { return gram * 0x9e3779b1 >> (32 - slotBits) }

// find returns the first hit from a place on, or the end. The last three bytes start none: no key is there.
func (s *sieve) find(payload []byte, from int) int {
	stride, mask := s.stride, s.mask
	for ; from <= len(payload)-gramBytes; from += stride {
		if gram := binary.LittleEndian.Uint32(payload[from:from+gramBytes]) & mask; s.marked[slot(gram)] && slices.Contains(s.grams, gram) {
			return from
		}
	}
	return len(payload)
}

// isObject tells a JSON object, for all that skipping needs, from text that only begins like one.
func isObject(text string) bool {
	open := skipSpace(text, 0)
	first := skipSpace(text, open+1)
	return first < len(text) && text[open] == '{' && text[first] == '"' && strings.HasSuffix(strings.TrimSpace(text), "}")
}

// isMember reports whether a value begins as one can in JSON, and its object's end or next key follows.
func isMember(text string, start, end int) bool {
	rest := text[skipSpace(text, end):]
	return start < end && (bare[text[start]] || text[start] == '"' || text[start] == '{') &&
		(strings.HasPrefix(rest, "}") || strings.HasPrefix(rest, ",") && strings.HasPrefix(rest[skipSpace(rest, 1):], `"`))
}

// followsKey reports whether what starts at a place is a member's value.
func followsKey(text string, start int) bool {
	return strings.HasSuffix(strings.TrimRight(text[:start], " "), `":`)
}

// stringAround returns the start of the string that holds stop, or -1 if none does. From is outside any
// string, and no backslash lies between, so every quote opens or closes one.
func stringAround(text string, from, stop int) int {
	between := text[from:stop]
	if strings.Count(between, `"`)%2 == 0 {
		return -1
	}
	return from + strings.LastIndexByte(between, '"')
}
