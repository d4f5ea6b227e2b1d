package main

import (
	"context"

	"github.com/hookline/hookline/internal/handlers"
	"github.com/hookline/hookline/internal/node"
)

func buildProcessors(_ context.Context, env node.Env) ([]node.Component, error) {
	served, err := env.Config.Served()
	if err != nil {
		return nil, err
	}
	role, err := handlers.NewRole(env.Config.Processors, served, env.DataDir, env.Cluster, env.Log, env.Metrics)
	return []node.Component{role}, err
}
