// Package worker runs Go handlers in your own program. It reads the same config file as the hookline
// command, which leaves the processors that are marked `go: {}` to it.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/reload"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/internal/tracing/otlp"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/runner"
	"github.com/hookline/hookline/providers"
)

// Handlers maps each processor's name in the config to its handler.
type Handlers = map[string]processors.Handler

// Options say where a worker finds things. The zero value suits one that runs beside `hookline dev`.
type Options struct {
	// Config is the config file. The default is hookline.yaml.
	Config string
	// DataDir holds a cache of the processors' state, which may be deleted between runs. If the config
	// names no brokers, it is also where a running dev is found. The default is .hookline.
	DataDir string
	// Listen, if set, is an address at which to serve /healthz, /readyz and /metrics. The last has
	// what is in Prometheus's default registry too.
	Listen string
	// Log defaults to [slog.Default].
	Log *slog.Logger
}

type worker struct {
	Options
	handlers Handlers
	config   atomic.Pointer[config]
	watcher  *reload.Watcher
	probes   probes
	tracing  *otlp.Pipeline

	// changing keeps a reload from overlapping with a start or a stop of the role.
	changing sync.Mutex
	// role is nil while the worker waits for Kafka or a growth.
	role *runner.Role
}

// Run runs the handlers until ctx ends. It then lets running calls finish and records them, so end
// ctx on SIGTERM and a deploy repeats no call. It waits out a Kafka outage; an error means that it
// cannot go on.
//
// It reloads the config when the file changes, and at SIGHUP, which therefore does not end the program.
//
// If the config or the OTEL_* variables turn tracing on, a handler's context has the span of its attempt.
//
// Any number of copies may run: they share out the partitions.
func Run(ctx context.Context, handlers Handlers, options Options) error {
	w := &worker{Options: options, handlers: handlers}
	w.Config, w.DataDir, w.Log = cmp.Or(w.Config, "hookline.yaml"), cmp.Or(w.DataDir, ".hookline"), cmp.Or(w.Log, slog.Default())
	w.tracing = otlp.New(otlp.Process{Roles: "worker"}, w.Log)
	defer w.tracing.Close()
	ctx = tracing.NewContext(ctx, &w.tracing.Tracer)
	if err := w.load(); err != nil {
		return err
	}
	defer w.watcher.Close()
	if w.Listen != "" {
		stop, err := w.probes.serve(w.Listen)
		if err != nil {
			return fmt.Errorf("%w: stop what is using the address, or change Options.Listen", err)
		}
		defer stop()
	}
	cfg := w.config.Load().Kafka
	if len(cfg.Brokers) == 0 {
		return w.followDev(ctx)
	}
	return w.run(ctx, cfg)
}

func (w *worker) load() error {
	if len(w.handlers) == 0 {
		return errors.New("worker.Run was given no handlers")
	}
	file, err := setting.Load(w.Config)
	if err != nil {
		return fmt.Errorf("read the config (see Options.Config): %w", err)
	}
	cfg, err := w.decode(file)
	if err != nil {
		return err
	}
	applyTracing, err := w.tracing.Prepare(cfg.tracing)
	if err != nil {
		return file.Locate("tracing", err)
	}
	applyTracing()
	w.config.Store(cfg)
	w.watcher = reload.New(file, reload.Options{Roles: "worker", BesideSuffix: providers.PresetSuffix, Log: w.Log, Apply: w.reload})
	return nil
}

func (w *worker) run(ctx context.Context, cfg kafka.Config) error {
	cluster, err := kafka.Connect(cfg, w.Log)
	if err != nil {
		return err
	}
	defer cluster.Close()
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() { w.watcher.Run(watching, cluster) })
	err = cluster.BetweenGrowths(ctx, w.processorNames, func(ctx context.Context) error { return w.work(ctx, cluster) })
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || kafka.Transient(err)) {
		return nil // it was stopped while it waited for Kafka
	}
	return err
}

func (w *worker) work(ctx context.Context, cluster *kafka.Cluster) error {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(w.watcher, w.tracing.Metrics)
	role, err := w.newRole(cluster, metrics)
	if err != nil {
		return err
	}
	defer func() {
		w.changing.Lock()
		defer w.changing.Unlock()
		w.role = nil
	}()
	w.probes.watched.Store(&watched{ready: role.Ready, metrics: metrics})
	defer w.probes.watched.Store(nil)
	w.Log.Info("worker started", "processors", len(w.handlers), "brokers", cluster.Config().Brokers)
	return role.Run(ctx)
}

func (w *worker) newRole(cluster *kafka.Cluster, metrics prometheus.Registerer) (*runner.Role, error) {
	w.changing.Lock()
	defer w.changing.Unlock()
	var err error
	w.role, err = runner.NewRole(w.config.Load().built, filepath.Join(w.DataDir, "worker"), cluster, w.Log, metrics)
	return w.role, err
}
