package capture

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/loadtest/payload"
	"github.com/hookline/hookline/loadtest/topic"
	"github.com/hookline/hookline/schemas"
)

// Capture chooses what to save.
type Capture struct {
	// Since and Until bound the time of writing to the topic. A zero Until is now.
	Since, Until time.Time
	// Sources has the fields to redact of each source to save.
	Sources map[string]redact.Fields
	// SourceNames lets the events of a renamed source be saved under its current name.
	SourceNames schemas.SourceNames
	// KeepText leaves free text as it is. The fields in Sources are redacted all the same.
	KeepText bool
	// Erased has the events to leave out.
	Erased *erasure.Set
}

// Write saves the providers' own deliveries in order of time, leaving out replays and reconciled
// events. It returns how many, and how many it passed over as being of other sources.
func (c Capture) Write(ctx context.Context, events *topic.Events, out io.Writer) (saved, others int, err error) {
	from, err := events.At(ctx, c.Since)
	if err != nil {
		return 0, 0, err
	}
	to, err := events.Ends(ctx)
	if !c.Until.IsZero() {
		to, err = events.At(ctx, c.Until)
	}
	if err != nil {
		return 0, 0, err
	}
	buffered, salt := bufio.NewWriter(out), rand.Text()
	lines := json.NewEncoder(buffered)
	lines.SetEscapeHTML(false)
	for record, err := range merged(ctx, events, from, to) {
		if err != nil {
			return saved, others, err
		}
		e, err := schemas.ParseEvent(record)
		c.SourceNames.Rename(&e)
		switch fields, chosen := c.Sources[e.Source]; {
		case errors.Is(err, schemas.ErrNewerFormat):
			return saved, others, err
		case err != nil || !chosen:
			others++
		case e.Origin == schemas.OriginWebhook && !c.Erased.HasStored(&e, record.Timestamp):
			if err := lines.Encode(c.line(&e, fields, salt)); err != nil {
				return saved, others, err
			}
			saved++
		}
	}
	return saved, others, buffered.Flush()
}

// merged holds one fetch of each partition at a time.
func merged(ctx context.Context, events *topic.Events, from, to []int64) iter.Seq2[*kgo.Record, error] {
	type head struct {
		record *kgo.Record
		next   func() (*kgo.Record, error, bool)
	}
	return func(yield func(*kgo.Record, error) bool) {
		var heads []head // the earliest first
		advance := func(h head) (err error) {
			var more bool
			h.record, err, more = h.next()
			if more && err == nil {
				at, _ := slices.BinarySearchFunc(heads, h, func(a, b head) int { return a.record.Timestamp.Compare(b.record.Timestamp) })
				heads = slices.Insert(heads, at, h)
			}
			return err
		}
		var err error
		for p := 0; p < len(from) && err == nil; p++ {
			next, stop := iter.Pull2(events.Read(ctx, p, from[p], to[p]))
			defer stop()
			err = advance(head{next: next})
		}
		for len(heads) > 0 && err == nil {
			first := heads[0]
			heads = slices.Delete(heads, 0, 1)
			if !yield(first.record, nil) {
				return
			}
			err = advance(first)
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

var (
	// Signatures are dropped. With one and an unchanged body, anyone with the file could deliver the event
	// again.
	signatureHeader = regexp.MustCompile(`Signature|Hmac`)
	headerWord      = regexp.MustCompile(`^[\w.:/+=-]*$`)
	// Adyen signs inside the body.
	signatureField, _ = redact.Compile("additionalData.hmacSignature")
)

func (c Capture) line(e *schemas.Event, secrets redact.Fields, salt string) *Line {
	line := &Line{Format: Format, At: Moment{e.ReceivedAt.UTC()}, Source: e.Source, Type: e.Type, Headers: map[string]string{}}
	for _, h := range e.Headers {
		switch {
		case signatureHeader.MatchString(h.Name), h.Name == schemas.QueryHeader: // a query can hold a token, and is not replayed
		case c.KeepText || h.Name == "Content-Type" || h.Name == "User-Agent" || headerWord.MatchString(h.Value):
			line.Headers[h.Name] = h.Value
		default:
			line.Headers[h.Name] = payload.Mask(h.Value)
		}
	}
	if body, result := signatureField.Apply(e.Payload); result == redact.Redacted {
		e.Payload = body
	}
	switch body, result := secrets.Apply(e.Payload); {
	case result == redact.None:
		body = []byte(payload.Mask(string(e.Payload)))
		fallthrough
	case c.KeepText:
		line.setBody(body)
	default:
		e.Payload = body
		line.setBody(payload.Scrub(e, salt))
	}
	return line
}
