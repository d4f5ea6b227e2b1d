package erasure

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"html"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// maxDepth is how many encodings may lie around a value, such as JSON in base64 in JSON in a form in gzip.
	maxDepth = 8
	// maxInflated is far above any source's max_body.
	maxInflated = 128 << 20
	// shortestBase64 is the encoding of six bytes.
	shortestBase64 = 8
)

// mentions takes a text apart into the whole values that it mentions. It does not know which values are wanted,
// so its cost does not depend on how many there are, and their hashes are enough to recognise them.
type mentions struct {
	// wanted reports whether a spelling, as [spellings] writes them, is one that is looked for.
	wanted func(spelling string) bool
	// inflated counts what gzip has given for one text. A stranger's request in quarantine could nest streams without end.
	inflated int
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
	case m.inBase64(text, depth):
		return true
	case isForm(text):
		return m.inForm(text, depth)
	case m.inProse(text):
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
		between, rest, _ := strings.Cut(text, `"`)
		between = strings.Trim(between, "{}[]:, \t\r\n")
		if len(between) >= shortestValue && m.inLayer(between, depth+1) {
			return true
		}
		end := closingQuote(rest)
		if m.inLayer(unescapeJSON(rest[:end]), depth+1) {
			return true
		}
		text = rest[min(end+1, len(rest)):]
	}
	return false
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
		if m.inLayer(unescapePercent(name), depth+1) || m.inLayer(unescapePercent(strings.ReplaceAll(value, "+", " ")), depth+1) {
			return true
		}
		// Some senders leave the plus of a phone number, an address or base64 unescaped.
		if strings.Contains(value, "+") && len(value) <= longestValue && m.inLayer(unescapePercent(value), depth+1) {
			return true
		}
	}
	return false
}

var base64ToStandard = strings.NewReplacer("-", "+", "_", "/", "=", "", "\r", "", "\n", "")

// inBase64 reads a text that is all base64, or whose parts between dots are, as a JSON Web Token's.
func (m *mentions) inBase64(text string, depth int) bool {
	if len(text) < shortestBase64 || strings.ContainsFunc(text, outsideBase64) {
		return false
	}
	for part := range strings.SplitSeq(text, ".") {
		decoded, err := base64.RawStdEncoding.DecodeString(base64ToStandard.Replace(part))
		isText := err == nil && (utf8.Valid(decoded) || bytes.HasPrefix(decoded, []byte("\x1f\x8b")))
		if isText && m.inLayer(string(decoded), depth+1) {
			return true
		}
	}
	return false
}

func outsideBase64(c rune) bool {
	return c >= utf8.RuneSelf || !inWord(c) && !strings.ContainsRune("/=\r\n", c) || c == '@' || c == '\''
}

// inProse looks at each word, at each run of words between spaces or markup, and at each phone number.
func (m *mentions) inProse(text string) bool {
	for chunk := range strings.FieldsFuncSeq(text, endsChunk) {
		chunk = strings.TrimRight(chunk, ".!?:")
		if len(chunk) < len(text) && m.is(chunk) {
			return true
		}
		for word := range strings.FieldsFuncSeq(chunk, func(c rune) bool { return !inWord(c) }) {
			word = strings.TrimLeft(strings.TrimRight(word, ".-'+"), ".'")
			if len(word) < len(chunk) && m.is(word) {
				return true
			}
		}
	}
	return m.inPhones(text)
}

func endsChunk(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`"<>,;()[]{}`, c) }

// inWord reports whether a character can be part of an ID or an address. Scripts that put no spaces
// between words come after U+0E00.
func inWord(c rune) bool {
	if c < utf8.RuneSelf {
		return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || isDigit(byte(c)) || strings.IndexByte("_-.+@'", byte(c)) >= 0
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
