// Package capture saves traffic from the events topic, or its shape from the rollups, and plans its replay.
//
// This package is hookline's own: its API can change in any release.
package capture

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

// Format is the version of the lines that this build reads and writes.
const Format = 1

// Line is one event of a capture. Each has the format, so that head, grep and cat leave a valid file.
type Line struct {
	Format int    `json:"format"`
	At     Moment `json:"at"`
	Source string `json:"source"`
	// Type is for people and filters: a replay reads the type from the request.
	Type    string            `json:"type,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// One of the two holds the body: Base64 if it is not UTF-8.
	Body   *string `json:"body,omitempty"`
	Base64 []byte  `json:"body_base64,omitempty"`

	// number is where the line is in its file, from 1.
	number int
}

// Moment is written as RFC 3339, and read in any spelling that providers use. With no zone it is UTC.
type Moment struct{ time.Time }

var errBadTime = errors.New(`"at" must be a time, such as "2026-03-01T09:30:00Z"`)

// UnmarshalJSON reads a time.
func (m *Moment) UnmarshalJSON(text []byte) error {
	var ok bool
	m.Time, ok = providers.ParseTime(string(bytes.Trim(text, `"`)))
	if !ok {
		return errBadTime
	}
	return nil
}

func (l *Line) setBody(body []byte) {
	if utf8.Valid(body) {
		l.Body = new(string(body))
	} else {
		l.Base64 = body
	}
}

func (l *Line) event() *schemas.Event {
	e := &schemas.Event{Payload: l.Base64}
	if l.Body != nil {
		e.Payload = []byte(*l.Body)
	}
	for name, value := range l.Headers {
		e.Headers = append(e.Headers, schemas.Header{Name: name, Value: value})
	}
	return e
}

// maxLine holds the largest body, 30 MiB, with every other byte escaped.
const maxLine = 128 << 20

// Read yields a capture's lines, one in memory at a time. After an error, which has the line's
// number, it yields no more.
func Read(name string, in io.Reader) iter.Seq2[*Line, error] {
	return func(yield func(*Line, error) bool) {
		lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(encoding.Nop.NewDecoder())))
		lines.Buffer(make([]byte, 64<<10), maxLine)
		number := 1
		for ; lines.Scan(); number++ {
			// Concatenated files can have a byte order mark on any line.
			text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte(providers.BOM)))
			if len(text) == 0 {
				continue
			}
			line := &Line{number: number}
			if err := line.parse(text); err != nil {
				yield(nil, fmt.Errorf("%s:%d: %w", name, number, err))
				return
			}
			if !yield(line, nil) {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, fmt.Errorf("%s:%d: the line is over 128 MiB: a capture has one event a line", name, number))
		} else if err != nil {
			yield(nil, err)
		}
	}
}

func (l *Line) parse(text []byte) error {
	if !utf8.Valid(text) {
		return errors.New("the line is not UTF-8: save the file as UTF-8")
	}
	err := json.Unmarshal(text, l)
	mistyped, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case l.Format > Format:
		return fmt.Errorf("the line has format %d, and this hookline reads %d: upgrade it", l.Format, Format)
	case mistyped != nil && mistyped.Field != "":
		return fmt.Errorf("%q cannot be a JSON %s: see docs/loadtest.md#capture-files", mistyped.Field, mistyped.Value)
	case errors.Is(err, errBadTime), err == nil && l.Format == Format && l.At.IsZero():
		return errBadTime
	case err != nil:
		return fmt.Errorf("a capture has one whole JSON object a line, as `jq -c` writes: fix or remove this one (%w)", err)
	case l.Format != Format:
		return errors.New(`the line lacks "format": 1, so it is no capture: make one with ` + "`hookline loadtest capture`")
	case l.Source == "":
		return errors.New(`"source" is missing: give the source's name`)
	case (l.Body == nil) == (l.Base64 == nil):
		return errors.New(`give either "body" or "body_base64"`)
	}
	for name, value := range l.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("header %q cannot be sent: fix or remove it", name)
		}
	}
	return nil
}
