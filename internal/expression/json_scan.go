package expression

import (
	"strings"
	"unicode/utf8"
)

const (
	// maxDepth is encoding/json's limit on nesting.
	maxDepth = 10_000
	// A jump records where a long value ends, so that a reader can skip it without scanning it. A value gets
	// one if skipping it would read more than jumpBytes, so there is at most one jump per jumpBytes of
	// payload.
	jumpBytes = 512
	// jumpEntryBytes is what a jump takes in a map that has just grown.
	jumpEntryBytes = 32
	// invalid is the position that a scan gives for text that is not JSON.
	invalid = -1
)

// scanner checks JSON by the rules of encoding/json's Decoder, which looks at nothing after the
// first value. It notes where long values end, so that no depth of nesting makes a reader go over
// the same bytes again and again.
type scanner struct {
	text string
	// jumps maps the start of a long value or run of white space to its end.
	jumps map[uint32]uint32
	// jumped counts the bytes so far that lie within a jump.
	jumped int
	// fields is the payload's outline, in its order. None is made if it starts as nil.
	fields []outlineField
}

// byteAt is zero past the end. That byte is valid nowhere in JSON.
func (s *scanner) byteAt(at int) byte {
	if at < len(s.text) {
		return s.text[at]
	}
	return 0
}

func (s *scanner) noteJump(start, end, jumpedBefore int) {
	unjumped := end - start - (s.jumped - jumpedBefore)
	if unjumped < jumpBytes {
		return
	}
	if s.jumps == nil {
		s.jumps = map[uint32]uint32{}
	}
	s.jumps[uint32(start)] = uint32(end)
	s.jumped += unjumped
}

func (s *scanner) space(start int) int {
	end := spaceEnd(s.text, start)
	if end-start >= jumpBytes {
		s.noteJump(start, end, s.jumped)
	}
	return end
}

// value returns the end of the value that begins at start, or invalid.
func (s *scanner) value(start, depth int) int {
	jumpedBefore := s.jumped
	var end int
	switch s.byteAt(start) {
	case '{':
		end = s.container(start, depth+1, '}')
	case '[':
		end = s.container(start, depth+1, ']')
	case '"':
		end = s.quoted(start)
	case 't':
		end = s.word(start, "true")
	case 'f':
		end = s.word(start, "false")
	case 'n':
		end = s.word(start, "null")
	default:
		end = s.number(start)
	}
	if end-start >= jumpBytes {
		s.noteJump(start, end, jumpedBefore)
	}
	return end
}

func (s *scanner) container(start, depth int, closer byte) int {
	if depth > maxDepth {
		return invalid
	}
	at := s.space(start + 1)
	if s.byteAt(at) == closer {
		return at + 1
	}
	previous := noField
	for {
		if closer == '}' {
			number := len(s.fields)
			at = s.name(at, previous)
			previous = number
		}
		if at != invalid {
			at = s.value(at, depth)
		}
		if at == invalid {
			return invalid
		}
		if s.byteAt(at) != ',' {
			at = s.space(at)
		}
		switch s.byteAt(at) {
		case closer:
			return at + 1
		case ',':
			at = s.space(at + 1)
		default:
			return invalid
		}
	}
}

// name passes over a field's name and its colon. previous is the number of the object's field before it.
func (s *scanner) name(start, previous int) int {
	if s.byteAt(start) != '"' {
		return invalid
	}
	quote := plainEnd(s.text, start+1)
	at := quote + 1
	if s.byteAt(quote) != '"' || quote-start > smallValue {
		quote, at = 0, s.value(start, 0)
	}
	if at == invalid {
		return invalid
	}
	if s.byteAt(at) != ':' {
		at = s.space(at)
	}
	if s.byteAt(at) != ':' {
		return invalid
	}
	at = s.space(at + 1)
	if s.fields != nil {
		if previous != noField {
			s.fields[previous].next = uint16(len(s.fields))
		}
		s.fields = append(s.fields, outlineField{name: uint16(start), plainEnd: uint16(quote), value: uint16(at)})
	}
	return at
}

func (s *scanner) quoted(start int) int {
	text := s.text
	for at := plainEnd(text, start+1); at < len(text); at++ {
		switch c := text[at]; {
		case c == '"':
			return at + 1
		case c < ' ':
			return invalid
		case c == '\\':
			at++
			isUnicode := s.byteAt(at) == 'u' && startsWithHex(text[at+1:], 4)
			if !isUnicode && strings.IndexByte(escapeLetters, s.byteAt(at)) < 0 {
				return invalid
			}
		case c < utf8.RuneSelf:
			at = plainEnd(text, at+1) - 1
		}
	}
	return invalid
}

func startsWithHex(text string, digits int) bool {
	return len(text) >= digits && strings.TrimLeft(text[:digits], "0123456789abcdefABCDEF") == ""
}

func (s *scanner) word(start int, word string) int {
	if !strings.HasPrefix(s.text[start:], word) {
		return invalid
	}
	return start + len(word)
}

func (s *scanner) number(at int) int {
	if s.byteAt(at) == '-' {
		at++
	}
	if s.byteAt(at) == '0' {
		at++
	} else {
		at = s.digits(at)
	}
	if at != invalid && s.byteAt(at) == '.' {
		at = s.digits(at + 1)
	}
	if at == invalid || s.byteAt(at) != 'e' && s.byteAt(at) != 'E' {
		return at
	}
	at++
	if s.byteAt(at) == '+' || s.byteAt(at) == '-' {
		at++
	}
	return s.digits(at)
}

func (s *scanner) digits(start int) int {
	end := start
	for '0' <= s.byteAt(end) && s.byteAt(end) <= '9' {
		end++
	}
	if end == start {
		return invalid
	}
	return end
}
