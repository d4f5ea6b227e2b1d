package clickhouse

import (
	"maps"
	"slices"

	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

// CheckSources refuses a rule for a source that does not exist: the source that was meant would leak.
func (c *Config) CheckSources(sources []string) error {
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		if !slices.Contains(sources, name) {
			return setting.Invalid("sources."+name, "there is no such source: choose from [%s]", setting.Choices(name, sources))
		}
	}
	return nil
}

// Sources is what the sink needs to know of the config's sources.
type Sources struct {
	// SecretFields has an entry for each source, with the fields that its provider is known to put secrets in.
	SecretFields map[string][]string
	// SignatureHeaders has the headers by which each source is verified.
	SignatureHeaders map[string][]string
	Names            schemas.SourceNames
}

// rule says what is stored of one source's payloads. The zero value stores nothing.
type rule struct {
	keep             bool
	paths            []string
	fields           redact.Fields
	signatureHeaders []string
}

// keeping returns the rule that keeps payloads less the fields at some paths.
func keeping(paths []string) (rule, error) {
	fields, err := redact.Compile(paths...)
	return rule{keep: true, paths: paths, fields: fields}, err
}

// privacyRules has the rule of each source in the config, under every name that the source has had.
type privacyRules map[string]rule

func newPrivacyRules(cfg Config, sources Sources) (privacyRules, error) {
	c := privacyRules{}
	for source, secrets := range sources.SecretFields {
		privacy, configured := cfg.Sources[source]
		r, err := keeping(slices.Concat(secrets, privacy.Redact))
		if err != nil {
			return nil, err
		}
		r.signatureHeaders = sources.SignatureHeaders[source]
		if configured && !privacy.Payload {
			r = rule{}
		}
		for _, name := range sources.Names.All(source) {
			c[name] = r
		}
	}
	return c, nil
}

// lacks reports whether a source may be one of a later config, whose rule is not known. A config
// with no sources says nothing about any, and a record that hookline did not write may have a name
// that no config can.
func (c privacyRules) lacks(source string) bool {
	_, known := c[source]
	return !known && len(c) > 0 && providers.CanNameSource(source)
}

// texts returns the rule for errors, answers and headers.
func (r rule) texts() redact.Rule {
	return redact.Rule{Withhold: !r.keep, Fields: r.fields, SignatureHeaders: r.signatureHeaders}
}

// apply returns what may be stored of a payload.
func (r rule) apply(text []byte) ([]byte, redact.Result) {
	if !r.keep {
		return nil, redact.None
	}
	return r.fields.Apply(text)
}

// applyTo returns what may be stored of an event's payload.
func (r rule) applyTo(e *schemas.Event) ([]byte, redact.Result) { return r.texts().Payload(e) }
