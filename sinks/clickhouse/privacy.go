package clickhouse

import (
	"maps"
	"slices"

	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/schemas"
)

// censor holds the fields to redact for each source whose payloads are kept. A source that is not in
// the config keeps none, since what it would have redacted is not known.
type censor map[string]redact.Fields

// CheckSources refuses a rule for a source that does not exist: the source that was meant would leak.
func (c *Config) CheckSources(sources []string) error {
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		if !slices.Contains(sources, name) {
			return setting.Invalid("sources."+name, "there is no such source: choose from %v", sources)
		}
	}
	return nil
}

func newCensor(cfg Config, secretFields map[string][]string) (censor, error) {
	c := censor{}
	for source, secrets := range secretFields {
		privacy, configured := cfg.Sources[source]
		if configured && !privacy.Payload {
			continue
		}
		var err error
		if c[source], err = redact.Compile(slices.Concat(secrets, privacy.Redact)...); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// apply returns what may be stored of a source's payload, or of a response that may quote one.
func (c censor) apply(source string, text []byte) ([]byte, redact.Result) {
	fields, kept := c[source]
	if !kept {
		return nil, redact.None
	}
	return fields.Apply(text)
}

// applyTo returns what may be stored of an event's payload. No field can be found in one whose
// encoding the ingress could not undo.
func (c censor) applyTo(e *schemas.Event) ([]byte, redact.Result) {
	fields, kept := c[e.Source]
	if !kept || !fields.Empty() && slices.ContainsFunc(e.Headers, func(h schemas.Header) bool { return h.Name == "Content-Encoding" }) {
		return nil, redact.None
	}
	return fields.Skim(e.Payload)
}
