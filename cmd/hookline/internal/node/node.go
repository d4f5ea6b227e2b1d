// Package node runs a set of roles in one process, behind the admin listener.
package node

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/reload"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/internal/role"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/internal/tracing/otlp"
	"github.com/hookline/hookline/operations/console"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

// Node is one process's roles.
type Node struct {
	// Config is the config at the start.
	Config *config.Config
	// Adjust repeats, for each reloaded config, what the command has changed in Config.
	Adjust  func(*config.Config)
	DataDir string
	Roles   []role.Role
	Log     *slog.Logger
	Version string
	// OnReady is called once, when every role has first become ready.
	OnReady func()

	// continuous roles run from start to end. restartable ones wait for Kafka, and restart around a growth.
	continuous, restartable roleGroup
	// grouped is set once the roles have been sorted into those groups.
	grouped atomic.Bool

	// changing keeps a reload from overlapping with a start or a stop of a group.
	changing sync.Mutex
	config   atomic.Pointer[config.Config]
	// admin is the admin listener's handler, which newAdmin makes for each config, since it has the tokens.
	admin    atomic.Pointer[http.Handler]
	newAdmin func(console.Config) http.Handler
	tracing  *otlp.Pipeline
}

// Run runs the roles until ctx ends or one of them fails, and then waits for all to finish.
func (n *Node) Run(ctx context.Context) error {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "hookline_build_info", Help: "Always 1. The label is hookline's version.", ConstLabels: prometheus.Labels{"version": n.Version},
		}, func() float64 { return 1 }))
	encryption, err := n.Config.Admin.TLS.Server()
	if err != nil {
		return n.Config.Invalid("admin.tls", "%w", err)
	}
	n.tracing = otlp.New(otlp.Process{Roles: n.roleNames(), Version: n.Version}, n.Log)
	defer n.tracing.Close()
	metrics.MustRegister(n.tracing.Metrics)
	applyTracing, err := n.prepareTracing(n.Config)
	if err != nil {
		return err
	}
	applyTracing()
	readiness := func() error {
		if ctx.Err() != nil {
			return errors.New("stopping")
		}
		return n.ready()
	}
	n.newAdmin = func(cfg console.Config) http.Handler {
		return console.Handler(cfg, prometheus.Gatherers{metrics, &n.continuous, &n.restartable}, readiness, n.continuous.pages)
	}
	n.setConfig(n.Config)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*n.admin.Load()).ServeHTTP(w, r) })
	// The listener answers from before Kafka is reached until the last role has drained.
	stop, err := listen("admin.listen", n.Config.Admin.Listen, encryption, handler, n.Log)
	if err != nil {
		return err
	}
	defer stop()

	cluster, err := kafka.Connect(n.Config.Kafka, n.Log)
	if err != nil {
		return err
	}
	defer cluster.Close()
	watcher := reload.New(n.Config.File(), reload.Options{
		Roles: n.roleNames(), Version: n.Version, BesideSuffix: providers.PresetSuffix, Log: n.Log,
		Apply: func(ctx context.Context, file *setting.File) error { return n.reload(ctx, cluster, file) },
	})
	defer watcher.Close()
	metrics.MustRegister(watcher)
	return unlessStopped(ctx, n.runRoles(tracing.NewContext(ctx, &n.tracing.Tracer), cluster, watcher))
}

func (n *Node) prepareTracing(cfg *config.Config) (apply func(), err error) {
	if !cfg.Traces() {
		return func() {}, nil
	}
	apply, err = n.tracing.Prepare(cfg.Tracing)
	return apply, cfg.Locate("tracing", err)
}

func (n *Node) setConfig(cfg *config.Config) {
	n.config.Store(cfg)
	n.admin.Store(new(n.newAdmin(cfg.Admin)))
}

// runGroup builds a group's roles from the latest config, and runs them.
func (n *Node) runGroup(ctx context.Context, group *roleGroup, cluster *kafka.Cluster) error {
	n.changing.Lock()
	err := group.build(ctx, role.Env{Config: n.config.Load().ForRoles(), DataDir: n.DataDir, Cluster: cluster, Log: n.Log})
	n.changing.Unlock()
	if err != nil {
		return err
	}
	return group.run(ctx, &n.changing)
}

func (n *Node) runRoles(ctx context.Context, cluster *kafka.Cluster, watcher *reload.Watcher) error {
	for _, role := range n.Roles {
		if role.Continuous {
			n.continuous.roles = append(n.continuous.roles, role)
		} else {
			n.restartable.roles = append(n.restartable.roles, role)
		}
	}
	n.grouped.Store(true)
	// If Kafka is up, a bad topic or password stops the start before any request is taken.
	processors := func() []string { return n.config.Load().ProcessorNames() }
	err := cluster.Migrate(ctx, processors())
	if err == nil {
		err = cluster.KeepRenames(ctx, n.Config.SourceNames)
	}
	renamesKept := err == nil
	if err != nil && (ctx.Err() != nil || !kafka.Transient(err)) {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	// This outlives ctx, and ends when the continuous roles have drained.
	untilDrained, drained := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		defer drained()
		return n.runGroup(running, &n.continuous, cluster)
	})
	group.Go(func() error {
		watcher.Run(running, cluster)
		return nil
	})
	group.Go(func() error {
		recordStart := sync.OnceFunc(func() { go n.recordStart(ctx, cluster) })
		err := cluster.BetweenGrowths(running, processors, func(ctx context.Context) error {
			if !renamesKept { // Kafka was down at the start
				if err := cluster.KeepRenamesWhenUp(ctx, n.config.Load().SourceNames); err != nil {
					return err
				}
			}
			recordStart()
			return n.runGroup(ctx, &n.restartable, cluster)
		})
		if running.Err() != nil && !cluster.IsMigrated() {
			_ = cluster.MigrateWhenUp(untilDrained, processors()) // so that a spool can drain, if Kafka is back in time
			return nil
		}
		return err
	})
	for retry.Sleep(running, 20*time.Millisecond) {
		if n.ready() == nil {
			n.OnReady()
			break
		}
	}
	<-running.Done()
	n.Log.Info("stopping: finishing the work in hand")
	return group.Wait()
}

func (n *Node) ready() error {
	if !n.grouped.Load() {
		return errStarting
	}
	return errors.Join(n.continuous.ready(), n.restartable.ready())
}

// recordStart adds this start to the log of changes, with the version and the config's hash.
func (n *Node) recordStart(ctx context.Context, cluster *kafka.Cluster) {
	cluster.Note(ctx, schemas.Change{Kind: schemas.ChangeStart, Detail: n.roleNames(), Version: n.Version, ConfigHash: n.config.Load().Hash()})
}

func (n *Node) roleNames() string {
	var names []string
	for _, role := range n.Roles {
		names = append(names, role.Name)
	}
	return strings.Join(names, ",")
}

// unlessStopped returns err, or nil if err only says that ctx has ended.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		return nil
	}
	return err
}
