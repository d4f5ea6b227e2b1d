package main

import (
	"context"

	"github.com/hookline/hookline/internal/node"
	"github.com/hookline/hookline/sinks/clickhouse"
)

func buildSink(_ context.Context, env node.Env) ([]node.Component, error) {
	sources, err := env.Config.Sources.Known()
	if err != nil {
		return nil, err
	}
	secretFields := map[string][]string{}
	for name, source := range sources {
		secretFields[name] = source.SecretFields
	}
	role, err := clickhouse.New(env.Config.ClickHouse, secretFields, env.Cluster, env.Log, env.Metrics)
	return []node.Component{role}, err
}
