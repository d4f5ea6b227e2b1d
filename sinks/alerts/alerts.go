package alerts

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/quarantinelog"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse"
)

// Alerts is the role that checks the rules. One replica is active at a time, and the alerts and their
// notices are stored in the control topic.
type Alerts struct {
	*settings
	*shared
}

// shared is the part of the role that is the same for every version of the config.
type shared struct {
	// latest has the settings of the last reload.
	latest atomic.Pointer[settings]
	// evaluating is held during each round, so that a reload does not close the status reader that it uses.
	evaluating sync.Mutex

	db         *clickhouse.DB
	cluster    *kafka.Cluster
	quarantine *quarantinelog.Index
	log        *slog.Logger
	metrics    metrics
	// active is set while this replica checks the rules, and lastActive until it knows that another can.
	active, lastActive atomic.Bool
}

// StatusReader is what the rules need to know about the processors. Whoever wires the role provides it.
type StatusReader interface {
	// All returns the status of every processor.
	All(ctx context.Context) ([]health.Status, error)
	// DeadLettersSince counts each processor's open dead letters that are no older than since.
	DeadLettersSince(ctx context.Context, since time.Time) (map[string]int, error)
	Close()
}

type metrics struct {
	firing            *prometheus.GaugeVec
	round             prometheus.Gauge
	notices, failures *prometheus.CounterVec
}

// newRole prepares the role, which closes db and the settings' status reader when it ends.
func newRole(first *settings, db *clickhouse.DB, cluster *kafka.Cluster, log *slog.Logger, registerer prometheus.Registerer) *Alerts {
	with := promauto.With(registerer)
	s := &shared{
		db: db, cluster: cluster, quarantine: quarantinelog.NewIndex(cluster), log: log,
		metrics: metrics{
			firing:   with.NewGaugeVec(prometheus.GaugeOpts{Name: "hookline_alerts_firing", Help: "Alerts that are firing. Only the active replica reports it."}, []string{"rule"}),
			round:    with.NewGauge(prometheus.GaugeOpts{Name: "hookline_alerts_round_seconds", Help: "How long the latest check of the rules took."}),
			notices:  with.NewCounterVec(prometheus.CounterOpts{Name: "hookline_alerts_notices_total", Help: "Notices that a notifier accepted."}, []string{"notifier"}),
			failures: with.NewCounterVec(prometheus.CounterOpts{Name: "hookline_alerts_notice_failures_total", Help: "Notices that could not be sent. They are tried again at the next check of the rules."}, []string{"notifier"}),
		},
	}
	s.latest.Store(first)
	return &Alerts{settings: first, shared: s}
}

// Ready is always nil: the role has most to do when something else is down.
func (a *Alerts) Ready() error { return nil }

// Run checks the rules until ctx ends.
func (a *Alerts) Run(ctx context.Context) error {
	defer a.db.Close()
	defer func() { a.latest.Load().processors.Close() }()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.cluster.Own(ctx, "alerts", a.runActive) })
	group.Go(func() error { return a.watchKafka(ctx) })
	return group.Wait()
}

func (a *Alerts) rule(name string) (rule, bool) {
	if i := slices.IndexFunc(a.rules, func(r rule) bool { return r.name == name }); i >= 0 {
		return a.rules[i], true
	}
	return rule{}, false
}

func (a *Alerts) newEvaluator(alerts map[string]*storedAlert, save func(context.Context, *storedAlert, bool) error) *evaluator {
	return &evaluator{Alerts: a, tracker: newTracker(string(a.cluster.Topics), alerts), failing: map[string]error{}, save: save}
}

func (a *Alerts) store(ctx context.Context, e *storedAlert, deleted bool) error {
	if deleted {
		return a.cluster.Delete(ctx, controlAlert+e.ID)
	}
	return kafka.Put(ctx, a.cluster, controlAlert+e.ID, e)
}

// runActive is the work of the active replica, which starts from the stored alerts. After any failure it
// is called again, and reads them afresh.
func (a *Alerts) runActive(ctx context.Context, member *kafka.Member) error {
	facts, err := a.cluster.Facts(ctx)
	if err != nil {
		return err
	}
	alerts, err := kafka.List[*storedAlert](facts, controlAlert)
	if err != nil {
		return err
	}
	a.active.Store(true)
	a.lastActive.Store(true)
	defer a.active.Store(false)
	defer a.metrics.firing.Reset()
	ev := a.newEvaluator(alerts, a.store)
	for {
		now := time.Now()
		a.evaluating.Lock()
		if ev.useLatest() {
			a.metrics.firing.Reset() // a rule may have left the config
		}
		changed := ev.evaluate(ctx, now)
		a.evaluating.Unlock()
		a.metrics.round.Set(time.Since(now).Seconds())
		// A replica that was frozen meanwhile must not repeat what its successor has sent.
		if err := member.Commit(ctx, kafka.Offset{Topic: a.cluster.Topics.Control()}); err != nil {
			return err
		}
		for _, e := range changed {
			if err := a.store(ctx, e, false); err != nil {
				return err
			}
			a.cluster.Note(ctx, a.announce(e))
		}
		if err := ev.saveReworded(ctx); err != nil {
			return err
		}
		for _, r := range ev.rules {
			if r.name != ruleKafkaDown {
				a.metrics.firing.WithLabelValues(r.name).Set(float64(len(ev.firing(r.name))))
			}
		}
		if err := ev.deliver(ctx, now); err != nil {
			return err
		}
		if !ev.awaitRound(ctx) {
			return nil
		}
	}
}

// announce logs that an alert has fired or resolved, and describes that for the changes table.
func (a *Alerts) announce(e *storedAlert) schemas.Change {
	change := schemas.Change{At: e.StartedAt, Kind: schemas.ChangeAlertFiring, Source: e.Source, Processor: e.Processor, Detail: e.Rule + ": " + e.Summary}
	if e.Status == Resolved {
		change.At, change.Kind, change.Detail = e.ResolvedAt, schemas.ChangeAlertResolved, e.Rule
		a.log.Info("alert resolved", "rule", e.Rule, "id", e.ID)
	} else {
		a.log.Warn("alert firing", "rule", e.Rule, "id", e.ID, "summary", e.Summary)
	}
	return change
}

// watchKafka raises the one alert that cannot be kept in Kafka. The replica that was active when
// Kafka last answered raises it, from memory.
func (a *Alerts) watchKafka(ctx context.Context) error {
	ev := a.newEvaluator(map[string]*storedAlert{}, func(context.Context, *storedAlert, bool) error { return nil })
	for ev.awaitRound(ctx) {
		ev.useLatest()
		r, enabled := ev.rule(ruleKafkaDown)
		if !enabled {
			ev.endDisabled(time.Now())
			_ = ev.deliver(ctx, time.Now()) // it fails only in saving, which this evaluator does not do
			continue
		}
		var found []finding
		idle := !a.active.Load()
		err := a.probeKafka(ctx)
		if ctx.Err() != nil {
			break
		}
		if err == nil && idle {
			// It lost the job while Kafka was up. It may be getting it back at this moment.
			a.lastActive.Store(false)
			a.lastActive.CompareAndSwap(false, a.active.Load())
		} else if err != nil && a.lastActive.Load() {
			found = []finding{{summary: "Kafka is down, so no event is being stored or handled: " + err.Error()}}
		}
		for _, e := range ev.observe(r, found, time.Now()) {
			change := a.announce(e)
			if e.Status == Resolved {
				change.Detail += ": since " + e.StartedAt.Format(time.RFC3339)
				a.cluster.Note(ctx, change)
			}
		}
		if err := ev.deliver(ctx, time.Now()); err != nil {
			return err
		}
	}
	return nil
}

// probeKafka writes a tombstone, since brokers that lack replicas or a controller still answer. No
// other alert can tell of that: each is stored before it is sent.
func (a *Alerts) probeKafka(ctx context.Context) error {
	if err := a.cluster.Ping(ctx); err != nil || !a.lastActive.Load() {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return a.cluster.Delete(ctx, "probe")
}
