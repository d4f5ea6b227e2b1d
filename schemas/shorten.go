package schemas

import "strings"

// Ellipsis stands for what [Shorten] left out.
const Ellipsis = "\n…\n"

// Shorten keeps so many bytes of the start and of the end of an error or an answer, as valid UTF-8. Some
// stack traces name their cause first, and others last.
func Shorten(text string, start, end int) string {
	if len(text) <= start+len(Ellipsis)+end {
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	return strings.ToValidUTF8(text[:start], "") + Ellipsis + strings.ToValidUTF8(text[len(text)-end:], "")
}
