package ingress

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/hookline/hookline/internal/role"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

// sourceSet is the sources of one version of the config. It never changes: a reload replaces it, and
// an open request finishes with the endpoint that it began with.
type sourceSet struct {
	configs   providers.Section
	endpoints map[string]*endpoint
	// names maps the old names of renamed sources, to which providers still post, to the current ones.
	names schemas.SourceNames
}

// endpoints returns the current endpoints, by their sources' names. The map must not be changed.
func (in *Ingress) endpoints() map[string]*endpoint { return in.sources.Load().endpoints }

// findEndpoint returns the endpoint of the source that has this name, or once had it.
func (in *Ingress) findEndpoint(name string) (*endpoint, bool) {
	set := in.sources.Load()
	e, known := set.endpoints[set.names.Current(name)]
	return e, known
}

// newSourceSet prepares the sources. One whose config has not changed keeps its endpoint, with all its state.
func (in *Ingress) newSourceSet(configs providers.Section) (*sourceSet, error) {
	if len(configs) == 0 {
		return nil, errors.New("the config has no sources: add one, as in `sources: {billing: {provider: stripe, secrets: [...]}}`")
	}
	current := in.sources.Load()
	set := &sourceSet{configs: configs, endpoints: map[string]*endpoint{}, names: schemas.SourceNames{}}
	for _, name := range configs.Names() {
		set.names.Add(name, configs[name].RenamedFrom...)
		if kept, known := current.endpoints[name]; known && reflect.DeepEqual(current.configs[name], configs[name]) {
			set.endpoints[name] = kept
			continue
		}
		source, err := configs.Source(name)
		if err != nil {
			return nil, err
		}
		e := in.newEndpoint(source)
		set.endpoints[name] = e
		if err := in.setLimit(e); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// setLimits sets each source's body limit from the largest payload that the topics accept.
func (in *Ingress) setLimits(maxPayload int64) error {
	in.maxPayload.Store(maxPayload)
	for _, e := range in.endpoints() {
		if err := in.setLimit(e); err != nil {
			return err
		}
	}
	return nil
}

func (in *Ingress) setLimit(e *endpoint) error {
	limit, err := in.cfg.bodyLimit(e.Source, setting.Size(in.maxPayload.Load()))
	if err != nil {
		return err
	}
	e.limit.Store(int64(limit))
	return nil
}

func (s *sourceSet) anyNeverRetries() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.endpoints)), (*endpoint).neverRetries)
}

// PrepareReload implements [role.Reloader].
func (in *Ingress) PrepareReload(_ context.Context, config role.Config) (role.Reload, error) {
	return in.prepareSources(setting.Select[roleConfig](config.Values).Sources)
}

func (in *Ingress) prepareSources(configs providers.Section) (role.Reload, error) {
	next, err := in.newSourceSet(configs)
	if err == nil {
		err = in.attachTenants(next)
	}
	if err == nil && in.spool.Load() == nil && next.anyNeverRetries() {
		// The spool stays open if the reload is discarded. No source would write to it.
		err = in.openSpool(next)
	}
	if err != nil {
		in.metrics.keepSources(in.endpoints())
		return role.Reload{}, err
	}
	return role.Reload{
		Apply: func() {
			// A changed source counts its matches afresh, so those so far are noted. The next report logs any error.
			_, _ = in.describeSources(nil)
			in.sources.Store(next)
			in.metrics.keepSources(next.endpoints)
		},
		Discard: func() { in.metrics.keepSources(in.endpoints()) },
	}, nil
}
