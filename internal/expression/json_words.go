package expression

import (
	"encoding/binary"
	"math/bits"
)

// Most of a payload is strings and indentation. These functions pass over both a word of eight bytes at a time.
const (
	wordBytes = 8
	// A byte times eachByte is a word that has it in every place.
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func wordAt(text string, at int) uint64 {
	return binary.LittleEndian.Uint64([]byte(text[at : at+wordBytes])) // the compiler makes no copy
}

// plainEnd returns the position of the first quote, backslash, control character or byte beyond ASCII from at on.
func plainEnd(text string, at int) int {
	for ; at+wordBytes <= len(text); at += wordBytes {
		word := wordAt(text, at)
		// A subtraction sets the high bit of a byte that was too small. What it borrows changes only later bytes.
		quotes := (word ^ '"'*eachByte) - eachByte
		backslashes := (word ^ '\\'*eachByte) - eachByte
		controls := word - ' '*eachByte
		if found := (quotes | backslashes | controls | word) & highBits; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && ' ' <= text[at] && text[at] < 0x80 && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

// spaceEnd returns the position of the first byte from at on that is not white space.
func spaceEnd(text string, at int) int {
	for at < len(text) && isSpace(text[at]) {
		at++
		if at+wordBytes <= len(text) {
			at += bits.TrailingZeros64(wordAt(text, at)^' '*eachByte) / 8
		}
	}
	return at
}
