package clickhouse

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
)

// LongestMention is the size in bytes of the longest value that a search can find in a payload.
const LongestMention = 512

// mentions fills the column events.mentions: the hash of each whole value in a payload. It must find what the
// column's own expression finds, in the schema's mentions migration. A test compares the two.
type mentions struct {
	hashes   []uint64
	pointers []*uint64
	// recent drops most repeats of a value within a payload. One that gets past it only takes a little room.
	recent [256]uint64
}

// sniffedBytes is how far into a payload its format must show.
const sniffedBytes = 1024

var formStart = regexp.MustCompile(`^[\w.%\[\]-]+=`)

// of returns the hashes for a payload. They are valid until the next call.
func (m *mentions) of(payload []byte) []uint64 {
	m.hashes = m.hashes[:0]
	clear(m.recent[:])
	start := payload[:min(len(payload), sniffedBytes)]
	switch {
	case opensJSON(start) || opensJSON(bytes.TrimLeft(start, " \t\r\n\ufeff")):
		m.addJSON(payload, false)
	case formStart.Match(start):
		m.addForm(payload)
	default: // XML or plain text
		for word := range bytes.FieldsFuncSeq(payload, endsWord) {
			m.add(word, false)
		}
	}
	return m.hashes
}

// column is [mentions.of] for the ClickHouse client, which allocates for each item of an array that is not a pointer.
func (m *mentions) column(payload []byte) []*uint64 {
	hashes := m.of(payload)
	m.pointers = m.pointers[:0]
	for i := range hashes {
		m.pointers = append(m.pointers, &hashes[i])
	}
	return m.pointers
}

func opensJSON(text []byte) bool { return len(text) > 0 && (text[0] == '{' || text[0] == '[') }

func endsWord(c rune) bool { return c == '<' || c == '>' || c == '"' || isSpace(c) }

func isSpace(c rune) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func isDigit(c byte) bool { return c-'0' < 10 }

// add takes one value. It may itself be JSON, as the message of SNS and the form of Slack are, and is then read one level deep.
func (m *mentions) add(value []byte, nested bool) {
	if !nested && opensJSON(value) {
		m.addJSON(value, true)
	}
	if len(value) == 0 || len(value) > LongestMention {
		return
	}
	hash := xxhash.Sum64(value)
	if slot := &m.recent[uint8(hash)]; *slot != hash {
		*slot = hash
		m.hashes = append(m.hashes, hash)
	}
}

func (m *mentions) addForm(form []byte) {
	for pair := range bytes.SplitSeq(form, []byte("&")) {
		_, value, _ := bytes.Cut(pair, []byte("="))
		if plain, err := url.QueryUnescape(string(value)); err == nil {
			value = []byte(plain)
		}
		m.add(value, false)
	}
}

// addJSON takes the strings and numbers, and the keys that have a digit, as those of a map by ID do. It
// follows no nesting, so it needs neither a stack nor valid JSON.
func (m *mentions) addJSON(text []byte, nested bool) {
	hasEscapes := bytes.IndexByte(text, '\\') >= 0
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c == '"':
			end := quotedEnd(text, i)
			if end < 0 {
				return
			}
			quoted := text[i:end]
			if !startsWithColon(text[end:]) || hasDigit(quoted) {
				m.add(unquote(quoted, hasEscapes), nested)
			}
			i = end
		case c == '-' || isDigit(c):
			end := numberEnd(text, i)
			m.add(text[i:end], nested)
			i = end
		default:
			i++
		}
	}
}

// quotedEnd returns the index after the JSON string that opens at start, or -1 if it never closes.
func quotedEnd(text []byte, start int) int {
	for i := start + 1; ; i++ {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return -1
		}
		i += n
		backslashes := 0
		for text[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}

func numberEnd(text []byte, start int) int {
	for i := start + 1; i < len(text); i++ {
		if c := text[i]; !isDigit(c) && c != '.' && c != 'e' && c != 'E' && c != '+' && c != '-' {
			return i
		}
	}
	return len(text)
}

func startsWithColon(text []byte) bool {
	for _, c := range text {
		if !isSpace(rune(c)) {
			return c == ':'
		}
	}
	return false
}

func hasDigit(text []byte) bool { return slices.ContainsFunc(text, isDigit) }

func unquote(quoted []byte, mayHaveEscapes bool) []byte {
	if mayHaveEscapes && bytes.IndexByte(quoted, '\\') >= 0 {
		return []byte(gjson.ParseBytes(quoted).Str)
	}
	return quoted[1 : len(quoted)-1]
}
