package alerts

import (
	"context"
	"time"

	"github.com/hookline/hookline/internal/role"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/providers/api"
	"github.com/hookline/hookline/sinks/analytics"
	"github.com/hookline/hookline/sinks/clickhouse"
)

// Role checks the rules and sends the notices. It learns about the processors from the reader that
// openStatus returns.
func Role(openStatus func(role.Env) StatusReader) role.Role {
	build := func(_ context.Context, env role.Env) ([]role.Component, error) {
		first, err := readSettings(env, openStatus)
		if err != nil {
			return nil, err
		}
		db, err := clickhouse.Open(setting.Select[roleConfig](env.Values).ClickHouse)
		if err != nil {
			return nil, err
		}
		return []role.Component{reloading{newRole(first, db, env.Cluster, env.Log, env.Metrics), env, openStatus}}, nil
	}
	return role.Role{Name: "alerts", Needs: setting.NeedsOf[roleConfig](), Check: checkRole, Build: build}
}

func checkRole(config role.Config) error {
	_, err := setting.Select[roleConfig](config.Values).Sources.Known()
	return err
}

func readSettings(env role.Env, openStatus func(role.Env) StatusReader) (*settings, error) {
	cfg := setting.Select[roleConfig](env.Values)
	sources, err := cfg.Sources.Known()
	if err != nil {
		return nil, err
	}
	deadlines := map[string]time.Duration{}
	for name, source := range sources {
		deadlines[name] = source.Deadline
	}
	fieldUses, err := analytics.ReadFieldUses(env.File)
	if err != nil {
		return nil, err
	}
	s := newSettings(cfg.Alerts, deadlines, openStatus(env))
	s.fieldUses = fieldUses
	s.Reconciled, s.SourceNames = api.Reconciled(env.File), env.SourceNames
	s.Tables = cfg.ClickHouse.Tables
	return s, nil
}

// reloading is the role with what it needs to read its settings again.
type reloading struct {
	*Alerts
	env        role.Env
	openStatus func(role.Env) StatusReader
}

// PrepareReload implements [role.Reloader].
func (r reloading) PrepareReload(_ context.Context, config role.Config) (role.Reload, error) {
	r.env.Config = config
	next, err := readSettings(r.env, r.openStatus)
	if err != nil {
		return role.Reload{}, err
	}
	return role.Reload{Apply: func() { r.replaceSettings(next) }, Discard: next.processors.Close}, nil
}

type roleConfig struct {
	Alerts     Config            `yaml:"alerts"`
	ClickHouse clickhouse.Config `yaml:"clickhouse"`
	Sources    providers.Section `yaml:"sources" only:"provider"`
}
