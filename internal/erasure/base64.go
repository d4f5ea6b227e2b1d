package erasure

import (
	"bytes"
	"encoding/base64"
	"strings"
	"unicode/utf8"
)

const (
	// shortestBase64 is the encoding of six bytes.
	shortestBase64 = 8
	// shortestWrappedLine is the width of Ruby's lines of base64. PEM has 64 and MIME 76.
	shortestWrappedLine = 60
)

// base64Digits maps each digit of the standard alphabet, and of the one for URLs, to the standard one. Other bytes map to 0.
var base64Digits = func() (digits [256]byte) {
	for _, c := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/") {
		digits[c] = c
	}
	digits['-'], digits['_'] = '+', '/'
	return digits
}()

// inBase64 reads each run of base64 in a text: all of it, an element of XML, or a part of a JSON Web Token.
func (m *mentions) inBase64(text string, depth int) bool {
	if strings.IndexByte(text, '\n') >= 0 && m.inEncoded(strings.TrimRight(text, "="), depth) {
		return true // its lines may have any width
	}
	for len(text) >= shortestBase64 {
		end := base64Length(text)
		if end >= shortestBase64 && m.inEncoded(text[:end], depth) {
			return true
		}
		text = text[min(end+1, len(text)):]
	}
	return false
}

// base64Length returns the length of the base64 with which a text begins. It goes on after a full line, unless the
// boundary of a multipart body follows.
func base64Length(text string) int {
	for line := 0; ; {
		end := line
		for end < len(text) && base64Digits[text[end]] != 0 {
			end++
		}
		if width := end - line; width < shortestWrappedLine || width%4 != 0 {
			return end
		}
		rest := strings.TrimLeft(text[end:], " \t\r\n")
		line = len(text) - len(rest)
		if !strings.Contains(text[end:line], "\n") || strings.HasPrefix(rest, "--") {
			return end
		}
	}
}

// inEncoded decodes lines of base64, and searches them if they hold text or gzip.
func (m *mentions) inEncoded(encoded string, depth int) bool {
	digits := make([]byte, 0, 128)
	for i := range len(encoded) {
		if digit := base64Digits[encoded[i]]; digit != 0 {
			digits = append(digits, digit)
		} else if encoded[i] > ' ' {
			return false
		}
	}
	decoded, err := base64.RawStdEncoding.AppendDecode(make([]byte, 0, 96), digits)
	isText := err == nil && (utf8.Valid(decoded) || bytes.HasPrefix(decoded, []byte("\x1f\x8b")))
	return isText && m.inLayer(string(decoded), depth+1)
}
