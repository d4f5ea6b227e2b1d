package providers

import (
	"math"
	"net/http"
	"time"

	"github.com/hookline/hookline/schemas"
)

// Describer gives what an API returned the ID, key and version that its webhook would have had. It
// needs none of the source's secrets.
type Describer struct {
	source *Source
	// split is for stored events. What an API returns is never a batch.
	split splitter
}

// NewDescriber prepares one. Its errors are as [NewSource]'s.
func NewDescriber(name string, cfg Config) (Describer, error) {
	p, err := cfg.preset()
	if err != nil {
		return Describer{}, err
	}
	s := &Source{Name: name, Contract: p.Contract, cfg: cfg, preset: p}
	s.rules, err = cfg.rules()
	if err != nil {
		return Describer{}, err
	}
	split, err := cfg.splitter(p)
	if err != nil {
		return Describer{}, err
	}
	return Describer{source: s, split: split}, s.setHeaders()
}

// Describe returns a reconciled event, which lacks its delivery's ID.
func (d Describer) Describe(header http.Header, body []byte) schemas.Event {
	return d.describeAt(header, body, time.Now())
}

// DescribeSnapshot is [Describer.Describe] for an object as an API lists it. It also returns the
// version that the object states, which the event lacks if that is a time too far ahead.
func (d Describer) DescribeSnapshot(header http.Header, body []byte) (event schemas.Event, stated schemas.Version) {
	endOfTime := time.Unix(0, math.MaxInt64)
	event = d.describeAt(header, body, endOfTime)
	event.Snapshot, event.ReceivedAt = true, time.Now()
	// A listing does not say which stage of its version it shows. Given the first stage, it makes no event of that version stale.
	event.Version.Stage = stageCreated
	stated = event.Version
	if d.source.isAhead(stated, event.ReceivedAt) {
		event.Version = schemas.Version{}
	}
	return event, stated
}

func (d Describer) describeAt(header http.Header, body []byte, arrival time.Time) schemas.Event {
	events, _ := d.source.Events(nil, &Request{Method: http.MethodPost, Header: header, Body: body}, "", arrival)
	events[0].Origin = schemas.OriginReconciled
	return events[0]
}

// IsTime reports whether one of the source's versions is a time.
func (d Describer) IsTime(version schemas.Version) bool { return d.source.isTime(version) }

// JSONPath turns a path as a user writes it, with or without "json:", into gjson's.
func JSONPath(text string) string {
	f, err := parseField(text)
	if err != nil || f.place != inJSON {
		f, _ = parseField("json:" + text) // an empty path gives an empty one
	}
	return f.name
}
