package providers

import (
	"net/http"
	"time"

	"github.com/hookline/hookline/schemas"
)

// Describer gives what an API returned the ID, key and version that its webhook would have had. It
// needs none of the source's secrets.
type Describer struct{ source *Source }

// NewDescriber prepares one. Its errors are as [NewSource]'s.
func NewDescriber(name string, cfg Config) (Describer, error) {
	p, err := cfg.preset()
	if err != nil {
		return Describer{}, err
	}
	s := &Source{Name: name, Contract: p.Contract, cfg: cfg, preset: p}
	if s.rules, err = cfg.rules(); err != nil {
		return Describer{}, err
	}
	return Describer{s}, s.setHeaders()
}

// Describe returns a reconciled event, which lacks its delivery's ID and time.
func (d Describer) Describe(header http.Header, body []byte) schemas.Event {
	events, _ := d.source.Events(nil, &Request{Method: http.MethodPost, Header: header, Body: body}, "", time.Time{})
	events[0].Origin = schemas.OriginReconciled
	return events[0]
}

// IsTime reports whether one of the source's versions is a time.
func (d Describer) IsTime(version schemas.Version) bool {
	if rule := d.source.rules.version; rule.set {
		return rule.function == "time"
	}
	// One preset can have both times and counts or ranks. In nanoseconds this is 1973, and no count comes near it.
	return version.Value > 1e17
}

// JSONPath turns a path as a user writes it, with or without "json:", into gjson's.
func JSONPath(text string) string {
	f, err := parseField(text)
	if err != nil || f.place != inJSON {
		f, _ = parseField("json:" + text) // an empty path gives an empty one
	}
	return f.name
}
