package console

import (
	"context"
	"errors"

	"github.com/hookline/hookline/internal/role"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/operations/tenancy"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/providers/api"
	"github.com/hookline/hookline/sinks/analytics"
	"github.com/hookline/hookline/sinks/clickhouse"
)

// Role serves the web pages and their API. It starts while Kafka is down, when it is most needed.
var Role = role.Role{Name: "console", Needs: setting.NeedsOf[roleConfig](), Continuous: true, Check: checkRole, Build: buildRole}

// roleConfig is enough to look at a pipeline and replay into it. It has no source's or handler's secret.
type roleConfig struct {
	Admin      Config                 `yaml:"admin"`
	ClickHouse clickhouse.Config      `yaml:"clickhouse"`
	Sources    providers.Section      `yaml:"sources" only:"provider"`
	Processors map[string]spec.Config `yaml:"processors" only:"sources,types,filter,start,on_stale,dedup_window"`
}

// checkRole reads admin.oidc, and the keys of the sources that have tenants.
func checkRole(cfg role.Config) error {
	admin := setting.Select[roleConfig](cfg.Values).Admin
	_, err := tenancy.Open(cfg.File, nil, nil)
	return errors.Join(admin.readOIDC(cfg.File), err)
}

func buildRole(_ context.Context, env role.Env) ([]role.Component, error) {
	admin, pipeline, err := readConfig(env.Config)
	if err != nil {
		return nil, err
	}
	pipeline.Cluster = env.Cluster
	s := &server{openTenants: func(file *setting.File) (tenancy.Sources, error) { return tenancy.Open(file, env.Cluster, env.Log) }}
	pipeline.Tenants, err = s.openTenants(env.File)
	if err != nil {
		return nil, err
	}
	pipeline.DB, err = clickhouse.Open(setting.Select[roleConfig](env.Values).ClickHouse)
	if err != nil {
		return nil, err
	}
	s.current = newConsole(admin, pipeline)
	go s.current.deadLetters.Follow()
	s.current.log = env.Log
	s.current.metrics.register(env.Metrics)
	return []role.Component{s}, nil
}

// readConfig returns the admin section, and the pipeline less its connections.
func readConfig(config role.Config) (Config, Pipeline, error) {
	cfg := setting.Select[roleConfig](config.Values)
	if err := cfg.Admin.readOIDC(config.File); err != nil {
		return Config{}, Pipeline{}, err
	}
	sources, err := clickhouse.SourcesOf(cfg.Sources, config.SourceNames)
	if err != nil {
		return Config{}, Pipeline{}, err
	}
	privacy, err := providers.ReadPrivacy(config.File)
	if err != nil {
		return Config{}, Pipeline{}, err
	}
	fieldUses, err := analytics.ReadFieldUses(config.File)
	if err != nil {
		return Config{}, Pipeline{}, err
	}
	redactor, err := clickhouse.NewRedactor(cfg.ClickHouse, sources)
	return cfg.Admin, Pipeline{
		Sources: cfg.Sources.Names(), SourceNames: config.SourceNames, SourceConfigs: cfg.Sources, Processors: cfg.Processors, Redact: redactor, Privacy: privacy,
		Reconciled: api.Reconciled(config.File), FieldUses: fieldUses,
	}, err
}
