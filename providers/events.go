package providers

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/schemas"
)

// Events appends the events of a verified request to dst. It refuses nothing: the reason says
// what was unusual. The events share the request's memory.
func (s *Source) Events(dst []schemas.Event, r *Request, deliveryID string, receivedAt time.Time) ([]schemas.Event, Reason) {
	clean := s.WithoutCredentials(r)
	dst, odd := s.events(dst, clean, deliveryID, receivedAt)
	if clean != r {
		r.reply = clean.reply
	}
	return dst, odd
}

// ReplyTo is the answer to a request whose [Source.Events] are stored.
func (s *Source) ReplyTo(r *Request) Reply {
	if r.reply != nil && s.cfg.Reply == nil {
		return *r.reply
	}
	return s.Reply
}

func (s *Source) events(dst []schemas.Event, r *Request, deliveryID string, receivedAt time.Time) ([]schemas.Event, Reason) {
	whole := schemas.Event{
		DeliveryID: deliveryID, ReceivedAt: receivedAt, Source: s.Name, FirstSource: s.cfg.FirstName(), Origin: schemas.OriginWebhook,
		Headers: s.keptHeaders(r), Payload: r.Body,
	}
	body := r.text()
	if len(r.Body) == 0 && s.preset.get {
		whole.Payload = []byte(r.rawQuery())
		whole.Headers = slices.DeleteFunc(whole.Headers, func(h schemas.Header) bool { return h.Name == "Content-Type" })
		whole.Headers = append(whole.Headers, schemas.Header{Name: "Content-Type", Value: formType})
	} else if query := r.rawQuery(); query != "" {
		whole.Headers = append(whole.Headers, schemas.Header{Name: schemas.QueryHeader, Value: query})
	}
	if !isJSON(body) {
		body = ""
		if s.preset.payloadField != "" {
			body = readForm(r.text()).Get(s.preset.payloadField)
		}
	} else if s.split != nil {
		if parts := s.split(body); parts != nil {
			all, ok := r.collect(body, parts, headerBytes(whole.Headers))
			if ok {
				return s.splitEvents(dst, whole, r, all)
			}
			whole.Type = "batch"
			// The request's own ID still identifies a retry of it, and its tenant still applies.
			it := &item{Event: &whole, r: r, envelope: body, unique: s.rules.unique}
			it.Tenant = s.rules.tenant.value(it)
			if s.rules.sharedID {
				it.ID = s.rules.id.value(it)
			}
			s.complete(it, 0)
			return append(dst, whole), StoredWhole
		}
	}
	dst = append(dst, whole)
	return dst, s.describe(&item{Event: &dst[len(dst)-1], r: r, json: body, envelope: body}, 0)
}

func (s *Source) splitEvents(dst []schemas.Event, whole schemas.Event, r *Request, parts []part) ([]schemas.Event, Reason) {
	// A signature of the whole batch would only mislead a handler that gets one item.
	unsigned := slices.DeleteFunc(slices.Clone(whole.Headers), func(h schemas.Header) bool {
		return strings.Contains(h.Name, "Signature")
	})
	var odd Reason
	derived := map[string]int{}
	dst = slices.Grow(dst, len(parts))
	for i, p := range parts {
		dst = append(dst, whole)
		e := &dst[len(dst)-1]
		if p.payload != r.text() {
			e.Payload, e.Headers = sharedBytes(p.payload), unsigned
		}
		reason := s.describe(&item{Event: e, r: r, json: p.item, envelope: p.payload}, i)
		if odd == "" || reason != "" && slices.Index(oddities, reason) < slices.Index(oddities, odd) {
			odd = reason
		}
		// Two equal items of one batch are two events: a sender does not retry inside a request.
		if e.Window > 0 {
			derived[e.ID]++
			if derived[e.ID] > 1 {
				e.ID += "-" + strconv.Itoa(derived[e.ID])
			}
		}
	}
	return dst, odd
}

var oddities = []Reason{DerivedID, NoObject, NoVersion}

func (s *Source) keptHeaders(r *Request) []schemas.Header {
	kept := make([]schemas.Header, 0, min(len(s.headers), len(r.Header)))
	for _, name := range s.headers {
		if value := r.header(name); value != "" {
			kept = append(kept, schemas.Header{Name: name, Value: value})
		}
	}
	return kept
}

func headerBytes(headers []schemas.Header) (size int) {
	for _, h := range headers {
		size += len(h.Name) + len(h.Value)
	}
	return size
}

// applyRules describes an event as its preset and the config's rules say.
func (s *Source) applyRules(it *item) {
	s.preset.describe(it)
	if !it.staged {
		it.Version.Stage = stageOf(it.Type, it.ObjectKind)
	}
	if it.ended {
		it.Version.Stage = stageDeleted
	}
	s.rules.apply(it)
	if s.isAhead(it.Version, it.ReceivedAt) {
		it.versioned(0, false)
	}
}

// describe fills in the event at a position in its request.
func (s *Source) describe(it *item, position int) Reason {
	s.applyRules(it)
	if it.sharedID && position > 0 && it.ID != "" {
		it.ID += "#" + strconv.Itoa(position)
	}
	var odd Reason
	switch {
	case it.ID == "" && !it.hashed && !it.unique:
		odd = DerivedID
	case it.ObjectID == "" && !it.ownObject:
		odd = NoObject
	case it.lacksVersion:
		odd = NoVersion
	}
	s.complete(it, position)
	return odd
}

// complete fills in what the request did not give an event.
func (s *Source) complete(it *item, position int) {
	if s.tenant != "" {
		it.Tenant = s.tenant
	}
	switch {
	case it.ID != "":
	case s.idWindow > 0 && !it.unique:
		it.ID, it.Window = bodyIDPrefix+fingerprint(it.Type, sharedString(it.Payload)), s.idWindow
	default: // with no retries to recognise, an equal body is another event
		it.ID = it.DeliveryID + "-" + strconv.Itoa(position)
	}
	if it.ObjectID == "" {
		it.ObjectKind, it.ObjectID = "event", it.ID
		it.Version.Known = false
	}
	if !it.Version.Known {
		it.Version = schemas.Version{}
	}
	for _, name := range [...]*string{&it.ID, &it.Type, &it.Tenant, &it.ObjectKind, &it.ObjectID, &it.Version.Facet} {
		if len(*name) > maxName {
			*name = strings.ToValidUTF8((*name)[:maxName-33], "") + "~" + fingerprint(*name)
		}
	}
}

// A name from a body can be as long as the body, and must fit in a record's envelope and an HTTP
// header. A longer one ends in its hash, so that it stays distinct.
const maxName = 512

// bodyIDPrefix starts an ID that is a hash of the body.
const bodyIDPrefix = "body-"

// WindowOf is the [schemas.Event.Window] of one of the source's events, for a reader that has only its ID.
func (d Describer) WindowOf(eventID string) time.Duration {
	if strings.HasPrefix(eventID, bodyIDPrefix) {
		return cmp.Or(d.source.cfg.IDWindow, d.source.preset.idWindow, d.source.preset.RetryWindow)
	}
	return 0
}
