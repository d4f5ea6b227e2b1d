// Package engine runs processors. For each partition that it owns, it reads events, lets package
// core decide about them, calls the handler, and commits the outcome in Kafka transactions.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/internal/store"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/providers/tenants"
	"github.com/hookline/hookline/schemas"
)

// Processor is one filter and one handler: either Handler with Timeout, or Output.
type Processor struct {
	Name    string
	Config  spec.Config
	Handler processors.Handler
	Timeout time.Duration
	// Batch, if set, gives Handler many events in a call. It must then be a [processors.BatchHandler].
	Batch  *spec.Batch
	Output Output
	// Target names the Handler's kind and where its calls go, with no secret. Replicas whose targets
	// differ never run at the same time.
	Target string
	// Fetch is for on_stale: refetch.
	Fetch Fetch
	// Sources gives the current name of each source in the config, by that name and by its first name.
	// An event from any other source is held. With no sources, none is held.
	Sources map[string]string
	// Privacy says what to remove from the errors and answers that are recorded.
	Privacy redact.Rules
	// UsesSources is set if Handler was built from the sources' config, and so is replaced at each reload.
	UsesSources bool
	// Revision changes with the processor's config. A reload restarts the processor only then.
	Revision string
	// Close, if set, is called once the Handler will get no more calls.
	Close func()
	// UseTenants are called before the processor runs. They give the directory to a handler or a Fetch that
	// acts as tenants, since those are built before there is a connection to Kafka.
	UseTenants []func(*tenants.Directory)
}

// Output is a handler whose whole effect is a record. The record is written in the checkpoint's
// transaction, so it takes effect exactly once.
type Output struct {
	Topic string
	// Record may share the event's memory. read is the record that the event came in, which it may
	// use again, or nil. An error makes the event a dead letter.
	Record func(event *schemas.Event, read *kgo.Record, stale bool) (*kgo.Record, error)
}

// Engine runs one process's share of some processors.
type Engine struct {
	cluster *kafka.Cluster
	log     *slog.Logger
	dir     string
	metrics *metrics
	tracer  *tracing.Tracer
	// store may be used only within local.use.
	store *store.Store
	local localState
	// soloTurn is set while some partition has a [soloCall] under way.
	soloTurn atomic.Bool
	ready    atomic.Bool
	erasures erasure.Log

	mu sync.Mutex
	// wanted has the processors of the latest config, and running those that have started and not yet ended.
	wanted, running map[string]*processor
	// startWanted starts each wanted processor whose predecessor has ended. It is nil until the facts are known.
	startWanted func()
	facts       kafka.Facts
	// diskFault is why the local state cannot be kept, if it cannot.
	diskFault error
}

// New prepares an engine that keeps its local state in dataDir/state. It takes over the processors' handlers.
func New(specs []Processor, dataDir string, cluster *kafka.Cluster, log *slog.Logger, registry prometheus.Registerer) (*Engine, error) {
	e := &Engine{cluster: cluster, log: log, dir: filepath.Join(dataDir, "state")}
	e.local.opened, e.local.fault = make(chan struct{}), errors.New("processors are opening their local state")
	e.metrics, e.running = newMetrics(e), map[string]*processor{}
	first, err := e.PrepareReload(specs)
	if err != nil {
		return nil, err
	}
	first.Apply()
	return e, registry.Register(e.metrics)
}

func (e *Engine) checkOutput(topic string) error {
	own := e.cluster.Specs(1, nil)
	if slices.ContainsFunc(own, func(spec kafka.TopicSpec) bool { return spec.Name == topic }) || e.cluster.Topics.IsState(topic) {
		return fmt.Errorf("topic %s is one of hookline's own: choose another for the handler's output", topic)
	}
	return nil
}

// Ready reports whether the engine has read the control topic and can keep its local state. A replica
// that stands by for another definition is ready, or a rolling deploy would never stop the old ones.
func (e *Engine) Ready() error {
	if !e.ready.Load() {
		return errors.New("processors have not reached Kafka yet")
	}
	return e.local.ready()
}

// Run works until ctx ends. It then lets running calls finish, checkpoints, and hands its partitions
// over. The cluster must have been migrated for these processors.
func (e *Engine) Run(ctx context.Context) error {
	defer e.closeUnstarted()
	e.tracer = tracing.FromContext(ctx)
	group, ctx := errgroup.WithContext(ctx)
	// No call may start before the erasures and any pause are known.
	erasuresKnown, factsKnown := make(chan struct{}), make(chan struct{})
	group.Go(func() error {
		e.followErasures(ctx, sync.OnceFunc(func() { close(erasuresKnown) }))
		return nil
	})
	group.Go(func() error {
		select {
		case <-erasuresKnown:
		case <-ctx.Done():
		}
		e.followControl(ctx, sync.OnceFunc(func() { e.ready.Store(true); close(factsKnown) }))
		return nil
	})
	group.Go(func() error { return e.runStore(ctx) })
	select {
	case <-factsKnown:
		e.runProcessors(ctx, group)
	case <-ctx.Done():
	}
	return group.Wait()
}

func (e *Engine) followControl(ctx context.Context, factsKnown func()) {
	for fails := 1; ctx.Err() == nil; fails++ {
		err := e.cluster.Watch(ctx, func(facts kafka.Facts) {
			e.setFacts(facts)
			factsKnown()
		})
		if err != nil && ctx.Err() == nil {
			e.log.Warn("processors wait for the control topic", "error", err)
			retry.Sleep(ctx, retry.Backoff(fails, 250*time.Millisecond, 10*time.Second))
		}
	}
}

func (e *Engine) setFacts(facts kafka.Facts) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.facts = facts
	for _, p := range e.running {
		p.setFacts(facts)
	}
}
