package redact

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hookline/hookline/schemas"
)

// Rule says what of one source's events may not be shown. The zero value hides only credentials in headers.
type Rule struct {
	// Withhold makes the whole payload private.
	Withhold bool
	Fields   Fields
	// SignatureHeaders are those that the source is verified by, whatever their names.
	SignatureHeaders []string
}

// Rules has each source's rule, under every name that the source has had.
type Rules map[string]Rule

// credentialWords mark the name of a header that may hold a signature or a credential.
var credentialWords = bytes.Fields([]byte("signature hmac digest secret token password auth apikey api-key -sig-"))

// HidesHeader reports whether a header may hold a signature or a credential. With one, whoever can read a
// payload could send it to the ingress again. Twilio's and GitLab's idempotency headers are only IDs.
func (r Rule) HidesHeader(name string) bool {
	if name == schemas.QueryHeader || slices.Contains(r.SignatureHeaders, name) {
		return true
	}
	lower := append(appendLower(append(make([]byte, 0, 64), '-'), name), '-')
	for _, word := range credentialWords {
		if bytes.Contains(lower, word) {
			return !bytes.Contains(lower, []byte("idempotency"))
		}
	}
	return false
}

// Header returns a header as it may be shown.
func (r Rule) Header(h schemas.Header) schemas.Header {
	if r.HidesHeader(h.Name) {
		h.Value = Mark
	}
	return h
}

// HeaderLines is [Rule.Header] for headers that are written one a line.
func (r Rule) HeaderLines(lines string) string {
	var shown strings.Builder
	for line := range strings.Lines(lines) {
		if name, _, _ := strings.Cut(line, ": "); r.HidesHeader(name) {
			line = name + ": " + Mark + "\n"
		}
		shown.WriteString(line)
	}
	return shown.String()
}

// Payload returns an event's payload as it may be shown. No field can be found in one whose encoding the ingress could not undo.
func (r Rule) Payload(e *schemas.Event) ([]byte, Result) {
	encoded := slices.ContainsFunc(e.Headers, func(h schemas.Header) bool { return h.Name == "Content-Encoding" })
	if r.Withhold || encoded && !r.Fields.Empty() {
		return nil, None
	}
	return r.Fields.Apply(e.Payload)
}

// longestFailure bounds the work on one error or answer. It is well above what is kept of one.
const longestFailure = 16 << 10

// quotation matches what an error quotes, to the end of the text if that was cut short.
var quotation = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.?)*(?:"|$)|\{.*`)

// Error is [Rule.Answer] for an error. An error is shown even if the payload is withheld, so it then loses
// all that it quotes.
func (r Rule) Error(text string, events ...*schemas.Event) string {
	text = r.Answer(text, events...)
	if r.Withhold {
		return quotation.ReplaceAllLiteralString(text, Mark)
	}
	return text
}

// Answer removes what is private from a handler's answer, and keeps the rest. It finds the rule's fields by
// their names, and the private values of the given events wherever they stand.
func (r Rule) Answer(text string, events ...*schemas.Event) string {
	if text == "" {
		return ""
	}
	text = text[:min(len(text), longestFailure)]
	if len(events) > 0 {
		search := newValueSearch(text)
		for _, event := range events {
			r.privateValues(event, search.hide)
		}
		text = search.result()
	}
	return r.Fields.text(text)
}

// privateValues gives found each value of an event that may not be shown.
func (r Rule) privateValues(event *schemas.Event, found func(string)) {
	for _, h := range event.Headers {
		if !r.HidesHeader(h.Name) {
			continue
		}
		found(h.Value)
		// A query, or a list of signatures, may be quoted in part. Short parts are names and versions.
		for part := range strings.FieldsFuncSeq(h.Value, func(c rune) bool { return strings.ContainsRune("&,; ", c) }) {
			if _, value, _ := strings.Cut(part, "="); strings.Trim(value, "=") != "" {
				part = value
			}
			if len(part) >= distinctLength {
				found(part)
				decoded, _ := url.QueryUnescape(part) // a part that is not escaped was found as it is
				found(decoded)
			}
		}
	}
	if r.Withhold {
		eachValue(sharedString(event.Payload), found)
		return
	}
	fields := r.Fields
	fields.found = func(value string) { eachValue(value, found) }
	if _, kept := fields.Apply(event.Payload); kept == None {
		eachValue(sharedString(event.Payload), found)
	}
}
