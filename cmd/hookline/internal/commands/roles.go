package commands

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/hookline/hookline/ingress"
	"github.com/hookline/hookline/ingress/reconciler"
	"github.com/hookline/hookline/internal/role"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/console"
	"github.com/hookline/hookline/operations/status"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/sinks/alerts"
	"github.com/hookline/hookline/sinks/clickhouse"
)

// roles are all that this binary can run. Stages do not import one another, so what a role takes from
// another stage is given to it here.
var roles = []role.Role{
	ingress.Role.AlsoNeeding(needsTracing),
	processorsRole.AlsoNeeding(needsTracing),
	clickhouse.Role,
	alerts.Role(func(env role.Env) alerts.StatusReader { return openStatus(env) }).AlsoNeeding(needsProcessorSpecs),
	reconciler.Role(openDB).AlsoNeeding(needsClickHouse).AlsoNeeding(needsTracing),
	console.Role,
}

func openStatus(env role.Env) *status.Reader {
	type statusConfig struct {
		Processors map[string]spec.Config `yaml:"processors"`
	}
	processors := setting.Select[statusConfig](env.Values).Processors
	return status.Follow(&operations.Installation{Cluster: env.Cluster, Processors: processors})
}

func openDB(cfg role.Config) (driver.Conn, error) {
	type dbConfig struct {
		ClickHouse clickhouse.Config `yaml:"clickhouse"`
	}
	return clickhouse.Open(setting.Select[dbConfig](cfg.Values).ClickHouse)
}

func roleNames(of []role.Role) []string {
	var names []string
	for _, role := range of {
		names = append(names, role.Name)
	}
	return names
}

func chooseRoles(names []string) ([]role.Role, error) {
	known := roleNames(roles)
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
		if !slices.Contains(known, names[i]) {
			return nil, fmt.Errorf("--roles: there is no role %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("--roles is empty: choose from %s", strings.Join(known, ", "))
	}
	return slices.DeleteFunc(slices.Clone(roles), func(role role.Role) bool { return !slices.Contains(names, role.Name) }), nil
}

// needsOfRoles is what a process needs of the config to run the chosen roles.
func needsOfRoles(chosen []role.Role) setting.Needs {
	needs := slices.Concat(needsKafka, setting.NeedsOf[console.Config]("admin"))
	for _, role := range chosen {
		needs = append(needs, role.Needs...)
	}
	return needs
}
