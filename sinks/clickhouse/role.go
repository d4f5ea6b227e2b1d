package clickhouse

import (
	"context"
	"fmt"

	"github.com/hookline/hookline/internal/role"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

// Role copies the topics into ClickHouse. At a reload it stops as at a shutdown, and goes on from its
// last batch with the new rules, writing first the rows that it held.
var Role = role.Role{Name: "sink", Needs: setting.NeedsOf[roleConfig](), Check: checkRole, Build: role.Restarting(buildRole, fingerprint)}

type roleConfig struct {
	ClickHouse Config            `yaml:"clickhouse"`
	Sources    providers.Section `yaml:"sources" only:"provider,items,id,id_window,type,tenant,object,object_kind,version,ranks,facet,stage,cases"`
}

func checkRole(config role.Config) error {
	_, err := fingerprint(config)
	return err
}

func fingerprint(config role.Config) (string, error) {
	cfg := setting.Select[roleConfig](config.Values)
	sources, err := SourcesOf(cfg.Sources, config.SourceNames)
	if err != nil {
		return "", err
	}
	digest := config.File.Digest("clickhouse")
	// Declared tables read an event as its source describes it.
	if len(cfg.ClickHouse.Tables) > 0 {
		digest += config.File.Digest("sources")
	}
	_, err = cfg.ClickHouse.Tables.Bind(cfg.Sources, config.SourceNames)
	return fmt.Sprintf("%s %q", digest, sources), err
}

func buildRole(_ context.Context, env role.Env) ([]role.Component, error) {
	cfg := setting.Select[roleConfig](env.Values)
	sources, err := SourcesOf(cfg.Sources, env.SourceNames)
	if err != nil {
		return nil, err
	}
	declaredTables, err := cfg.ClickHouse.Tables.Bind(cfg.Sources, env.SourceNames)
	if err != nil {
		return nil, err
	}
	sink, err := newSink(cfg.ClickHouse, sources, env.Cluster, env.Log, env.Metrics)
	if err != nil {
		return nil, err
	}
	sink.declaredTables = declaredTables
	return []role.Component{sink}, nil
}

// SourcesOf looks up the fields and headers in which each source's provider sends secrets. It reads only
// the provider key of each source.
func SourcesOf(section providers.Section, names schemas.SourceNames) (Sources, error) {
	sources := Sources{SecretFields: map[string][]string{}, SignatureHeaders: map[string][]string{}, Names: names}
	for name, source := range section {
		secrets, err := source.SecretPlaces()
		if err != nil {
			return Sources{}, fmt.Errorf("source %s: %w", name, err)
		}
		sources.SecretFields[name], sources.SignatureHeaders[name] = secrets.Fields, secrets.Headers
	}
	return sources, nil
}
