// Package node runs a set of roles in one process, behind the admin listener.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/config"
	"github.com/hookline/hookline/internal/console"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// Component is a running part of a role.
type Component interface {
	// Run blocks until ctx ends and the work in hand is finished, or until it cannot go on.
	Run(ctx context.Context) error
	// Ready says why the component cannot work now, or returns nil.
	Ready() error
}

// Env is what a role is built from.
type Env struct {
	Config  *config.Config
	DataDir string
	Cluster *kafka.Cluster
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// Role is a job that `serve --roles` can name.
type Role struct {
	Name string
	// Uses is what it needs of the config, beside the kafka and admin sections.
	Uses config.Uses
	// Build is called once the topics exist.
	Build func(ctx context.Context, env Env) ([]Component, error)
}

// Node is one process's roles.
type Node struct {
	Config  *config.Config
	DataDir string
	Roles   []Role
	Log     *slog.Logger
	Version string
	// OnReady is called once, when every role has first become ready.
	OnReady func()

	components atomic.Pointer[[]named]
}

type named struct {
	Component
	role string
}

// Run runs the roles until ctx ends or one of them fails, and then waits for all to finish.
func (n *Node) Run(ctx context.Context) error {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "hookline_build_info", Help: "Always 1; the label is the version.", ConstLabels: prometheus.Labels{"version": n.Version},
		}, func() float64 { return 1 }))
	// The listener answers from before Kafka is reached until the last role has drained.
	stop, err := Listen("admin.listen", n.Config.Admin.Listen, console.Handler(n.Config.Admin, metrics, func() error {
		if ctx.Err() != nil {
			return errors.New("stopping")
		}
		return n.ready()
	}), n.Log)
	if err != nil {
		return err
	}
	defer stop()

	cluster, err := kafka.Connect(n.Config.Kafka, n.Log)
	if err != nil {
		return err
	}
	defer cluster.Close()
	components, err := n.build(ctx, Env{Config: n.Config, DataDir: n.DataDir, Cluster: cluster, Log: n.Log, Metrics: metrics})
	if err != nil {
		return unlessStopped(ctx, err)
	}
	n.components.Store(&components)

	group, running := errgroup.WithContext(ctx)
	for _, component := range components {
		group.Go(func() error {
			if err := unlessStopped(running, component.Run(running)); err != nil {
				return fmt.Errorf("%s: %w", component.role, err)
			}
			return nil
		})
	}
	go n.noteStart(ctx, cluster)
	for kafka.Sleep(running, 20*time.Millisecond) {
		if n.ready() == nil {
			n.OnReady()
			break
		}
	}
	<-running.Done()
	n.Log.Info("stopping: finishing the work in hand")
	return group.Wait()
}

func (n *Node) noteStart(ctx context.Context, cluster *kafka.Cluster) {
	var roles []string
	for _, role := range n.Roles {
		roles = append(roles, role.Name)
	}
	cluster.Note(ctx, schemas.Change{Kind: schemas.ChangeStart, Detail: strings.Join(roles, ","), Version: n.Version, ConfigHash: n.Config.Hash()})
}

func (n *Node) build(ctx context.Context, env Env) ([]named, error) {
	if err := env.Cluster.MigrateWhenUp(ctx, n.Config.ProcessorNames()); err != nil {
		return nil, err
	}
	var components []named
	for _, role := range n.Roles {
		env.Log = n.Log.With("role", role.Name)
		built, err := role.Build(ctx, env)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", role.Name, err)
		}
		for _, component := range built {
			components = append(components, named{component, role.Name})
		}
	}
	return components, nil
}

func (n *Node) ready() error {
	components := n.components.Load()
	if components == nil {
		return errors.New("starting: waiting for Kafka and the topics")
	}
	var errs []error
	for _, component := range *components {
		if err := component.Ready(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", component.role, err))
		}
	}
	return errors.Join(errs...)
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		return nil
	}
	return err
}
