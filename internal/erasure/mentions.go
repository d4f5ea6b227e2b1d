package erasure

import (
	"compress/gzip"
	"html"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hookline/hookline/schemas"
)

const (
	// maxDepth is how many encodings may lie around a value, such as JSON in base64 in JSON in a form in gzip.
	maxDepth = 8
	// maxInflated is far above any source's max_body.
	maxInflated = 128 << 20
)

// mentions takes a text apart into the whole values that it mentions. It does not know which values are wanted,
// so its cost does not depend on how many there are, and their hashes are enough to recognise them.
type mentions struct {
	set *Set
	// applies chooses the erasures whose values are wanted.
	applies func(*schemas.Erasure) bool
	// recognised counts the values that were met, wanted or not.
	recognised int
	// inflated counts what gzip has given for one text. A stranger's request in quarantine could nest streams without end.
	inflated int
}

// wanted reports whether a spelling, as [spellings] writes them, is one that is looked for.
func (m *mentions) wanted(spelling string) bool {
	for _, salt := range m.set.salts {
		entries := m.set.values.find(schemas.HashOf(salt, spelling))
		m.recognised += len(entries)
		if m.set.anyApplies(entries, m.applies) {
			return true
		}
	}
	return false
}

// in reports whether a text mentions a wanted value.
func (m *mentions) in(text string) bool {
	m.inflated = 0
	return m.inLayer(text, 0)
}

func (m *mentions) inLayer(text string, depth int) bool {
	if strings.HasPrefix(text, "\x1f\x8b") && depth < maxDepth && m.inflated < maxInflated {
		plain := Inflate(text)
		m.inflated += len(plain)
		return m.inLayer(plain, depth+1)
	}
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	switch {
	case len(text) < shortestValue:
		return false
	case m.is(text):
		return true
	case depth == maxDepth:
		return m.inProse(text)
	case strings.IndexByte(`{["`, text[0]) >= 0 && strings.Contains(text, `"`):
		return m.inJSON(text, depth)
	case isForm(text):
		return m.inForm(text, depth) || m.inBase64(text, depth)
	case m.inProse(text) || m.inBase64(text, depth):
		return true
	}
	plain := unescape(text)
	return plain != text && m.inLayer(plain, depth+1)
}

// is reports whether the whole of a text is a wanted value.
func (m *mentions) is(text string) bool {
	return len(text) >= shortestValue && len(text) <= longestValue && m.wanted(canonical(text))
}

// inJSON takes keys and strings as texts of their own. What lies between them holds the numbers, or is the
// rest of a text that only began as JSON.
func (m *mentions) inJSON(text string, depth int) bool {
	for text != "" {
		start := 0
		for start < len(text) && kinds[text[start]]&jsonPunctuation != 0 {
			start++
		}
		end := start
		for end < len(text) && text[end] != '"' {
			end++
		}
		rest := text[min(end+1, len(text)):]
		for end > start && kinds[text[end-1]]&jsonPunctuation != 0 {
			end--
		}
		quote := closingQuote(rest)
		if m.inPart(text[start:end], depth+1) || m.inPart(unescapeJSON(rest[:quote]), depth+1) {
			return true
		}
		text = rest[min(quote+1, len(rest)):]
	}
	return false
}

// inPart is [mentions.inLayer] for a key or a value, which other events are likely to have too.
func (m *mentions) inPart(text string, depth int) bool {
	if len(text) < shortestValue {
		return false
	}
	// The depth counts, since a deeper text is taken apart less far.
	hash := m.set.harmless.hash(text) + uint64(depth)
	if m.set.harmless.has(hash) {
		return false
	}
	before := m.recognised
	found := m.inLayer(text, depth)
	if m.recognised == before && m.inflated < maxInflated {
		m.set.harmless.add(hash)
	}
	return found
}

func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(text)
}

// isForm is true of a URL with a query too.
func isForm(text string) bool {
	return strings.IndexByte(text, '=') > 0 && !strings.ContainsAny(text, " \n\"<")
}

func (m *mentions) inForm(text string, depth int) bool {
	for pair := range strings.SplitSeq(text, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if m.inPart(unescapePercent(name), depth+1) || m.inPart(unescapePercent(strings.ReplaceAll(value, "+", " ")), depth+1) {
			return true
		}
		// Some senders leave the plus of a phone number, an address or base64 unescaped.
		if strings.Contains(value, "+") && len(value) <= longestValue && m.inLayer(unescapePercent(value), depth+1) {
			return true
		}
	}
	return false
}

// inProse looks at each word, at each run of words between spaces or markup, and at each phone number.
func (m *mentions) inProse(text string) bool {
	if isPlainWord(text) { // as most IDs are, and the caller has looked at the whole
		return m.inPhones(text)
	}
	for chunk := range strings.FieldsFuncSeq(text, endsChunk) {
		chunk = strings.TrimRight(chunk, ".!?:")
		if len(chunk) < len(text) && m.is(chunk) {
			return true
		}
		for word := range strings.FieldsFuncSeq(chunk, func(c rune) bool { return !inWord(c) }) {
			word = strings.TrimSuffix(strings.TrimLeft(strings.TrimRight(word, ".-'+"), ".'"), "'s")
			if len(word) < len(chunk) && m.is(word) {
				return true
			}
		}
	}
	return m.inPhones(text)
}

// The kinds of ASCII characters. A character may be of several.
const (
	wordCharacter = 1 << iota
	wordPunctuation
	chunkEnd
	jsonPunctuation
)

var kinds = func() (table [256]uint8) {
	for kind, characters := range map[uint8]string{
		wordCharacter:   "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_@",
		wordPunctuation: "-.+'",
		chunkEnd:        "\"<>,;()[]{} \t\n\v\f\r",
		jsonPunctuation: "{}[]:, \t\r\n",
	} {
		for _, c := range []byte(characters) {
			table[c] |= kind
		}
	}
	return table
}()

func isPlainWord(text string) bool {
	for i := range len(text) {
		if kinds[text[i]]&wordCharacter == 0 {
			return false
		}
	}
	return true
}

func endsChunk(c rune) bool {
	if c < utf8.RuneSelf {
		return kinds[c]&chunkEnd != 0
	}
	return unicode.IsSpace(c)
}

// inWord reports whether a character can be part of an ID or an address. Scripts that put no spaces
// between words come after U+0E00.
func inWord(c rune) bool {
	if c < utf8.RuneSelf {
		return kinds[c]&(wordCharacter|wordPunctuation) != 0
	}
	return c < 0x0E00 && unicode.IsLetter(c)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// Inflate undoes gzip, as far as a damaged stream allows. It returns any other text as it is.
func Inflate(text string) string {
	reader, err := gzip.NewReader(strings.NewReader(text))
	if err != nil {
		return text
	}
	var inflated strings.Builder
	_, _ = io.Copy(&inflated, io.LimitReader(reader, maxInflated))
	return inflated.String()
}

// unescape undoes the escapes of JSON, URLs, XML and HTML wherever they stand in a text.
func unescape(text string) string { return html.UnescapeString(unescapePercent(unescapeJSON(text))) }

// unescapePercent, unlike the standard library, goes on past a bad escape.
func unescapePercent(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if code, isEscape := hexAt(text, i+1, 2, c == '%'); isEscape {
			c, i = byte(code), i+2
		}
		plain = append(plain, c)
	}
	return string(plain)
}

// unescapeJSON takes any text, even one that was cut short. It writes a line break for any control character.
func unescapeJSON(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' || i+1 == len(text) {
			plain = append(plain, text[i])
			continue
		}
		i++
		code, isCode := hexAt(text, i+1, 4, text[i] == 'u')
		switch {
		case isCode:
			i += 4
			if low, isPair := hexAt(text, i+3, 4, utf16.IsSurrogate(code) && strings.HasPrefix(text[i+1:], `\u`)); isPair {
				code, i = utf16.DecodeRune(code, low), i+6
			}
			plain = utf8.AppendRune(plain, code)
		case strings.IndexByte("bfnrt", text[i]) >= 0:
			plain = append(plain, '\n')
		default:
			plain = append(plain, text[i])
		}
	}
	return string(plain)
}

// hexAt reads a number of so many hexadecimal digits, if one is expected there.
func hexAt(text string, start, digits int, expected bool) (code rune, found bool) {
	if !expected || start+digits > len(text) {
		return 0, false
	}
	n, err := strconv.ParseUint(text[start:start+digits], 16, 16)
	return rune(n), err == nil
}
