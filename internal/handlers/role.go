package handlers

import (
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/ops"
	"github.com/hookline/hookline/processors/engine"
)

// Role runs some of a section's processors, and takes its turn at removing old dead letters.
type Role struct {
	*engine.Engine
	ops *ops.Ops
	log *slog.Logger
}

// NewRole takes the whole section, and those of its processors that this process runs.
func NewRole(section Section, running []engine.Processor, dataDir string, cluster *kafka.Cluster, log *slog.Logger, metrics prometheus.Registerer) (*Role, error) {
	e, err := engine.New(running, dataDir, cluster, log, metrics)
	if err != nil {
		return nil, err
	}
	return &Role{Engine: e, ops: ops.New(cluster, section.Engines()), log: log}, nil
}

// Run works until ctx ends, and then lets running calls finish.
func (r *Role) Run(ctx context.Context) error {
	defer r.ops.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.Engine.Run(ctx) })
	group.Go(func() error { return r.ops.RunJanitor(ctx) })
	group.Go(func() error {
		removed, err := r.ops.Removed(ctx)
		if err != nil && ctx.Err() == nil {
			r.log.Warn("cannot tell if a processor was removed with work unfinished: run hookline status", "error", err)
		} else if err == nil {
			for _, status := range removed {
				r.log.Warn(status.Unfinished())
			}
		}
		return nil
	})
	return group.Wait()
}
