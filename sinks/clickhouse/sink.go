package clickhouse

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

const (
	// reportEvery is how often the sink commits a copy of its position, with its state. The first reports come sooner.
	reportEvery = 5 * time.Second
	// firstTry is the most that a ClickHouse which does not answer adds to a start.
	firstTry = 10 * time.Second
)

// Sink is the role that writes ClickHouse. One replica is active at a time.
type Sink struct {
	db      *DB
	cluster *kafka.Cluster
	tables  []table
	log     *slog.Logger
	metrics metrics

	migrating sync.Mutex
	tried     atomic.Bool
	// step is called after each step of a batch, so that tests can stop the sink there.
	step func(name string) error
}

// New prepares a sink. secretFields has an entry for each configured source, with the fields that
// its provider is known to put secrets in.
func New(cfg Config, secretFields map[string][]string, cluster *kafka.Cluster, log *slog.Logger, registerer prometheus.Registerer) (*Sink, error) {
	censor, err := newCensor(cfg, secretFields)
	if err != nil {
		return nil, err
	}
	db, err := Open(cfg)
	if err != nil {
		return nil, err
	}
	return &Sink{
		db: db, cluster: cluster, tables: allTables(cluster.Topics, censor), log: log, metrics: newMetrics(registerer),
		step: func(string) error { return nil },
	}, nil
}

// Ready waits only for a first try at making the tables. While ClickHouse is down, the roles that share
// this process must go on getting traffic: the alerts and the metrics tell of that instead.
func (s *Sink) Ready() error {
	if !s.tried.Load() {
		return errors.New("making the tables")
	}
	return nil
}

// Run writes until ctx ends. It waits out any outage of ClickHouse or Kafka.
func (s *Sink) Run(ctx context.Context) error {
	defer s.db.Close()
	first, cancel := context.WithTimeout(ctx, firstTry)
	_ = s.migrate(first) // each writer tries again, and reports why it cannot
	cancel()
	s.tried.Store(true)
	return s.cluster.Own(ctx, schemas.SinkJob, func(ctx context.Context, member *kafka.Member) error {
		var writers sync.WaitGroup
		defer writers.Wait()
		defer s.metrics.lag.Reset()
		progresses := make([]progress, len(s.tables))
		for i, t := range s.tables {
			writers.Go(func() { s.keepWriting(ctx, t, &progresses[i]) })
		}
		for reports := 1; kafka.Sleep(ctx, kafka.Backoff(reports, 250*time.Millisecond, reportEvery)); reports++ {
			s.publish(ctx, member, progresses)
		}
		return nil
	})
}

func (s *Sink) keepWriting(ctx context.Context, t table, p *progress) {
	for fails := 1; ; fails++ {
		began := time.Now()
		err := (&writer{Sink: s, table: t, progress: p}).run(ctx)
		if ctx.Err() != nil {
			return
		}
		s.metrics.failures.WithLabelValues(t.name).Inc()
		if p.fail(err) {
			s.log.Error("the sink cannot write, and keeps trying: the records wait in Kafka", "table", t.name, "error", err)
		}
		if time.Since(began) > time.Minute {
			fails = 1
		}
		kafka.Sleep(ctx, kafka.Backoff(fails, 100*time.Millisecond, 5*time.Second))
	}
}

// migrate lets one writer do the work for all.
func (s *Sink) migrate(ctx context.Context) error {
	s.migrating.Lock()
	defer s.migrating.Unlock()
	return s.db.Migrate(ctx)
}

func (s *Sink) publish(ctx context.Context, member *kafka.Member, progresses []progress) {
	var offsets []kafka.Offset
	now := time.Now()
	for i, t := range s.tables {
		commits, status := progresses[i].commits(t.topic, now)
		offsets = append(offsets, commits...)
		lag := 0.0
		if !status.OldestWaiting.IsZero() {
			lag = now.Sub(status.OldestWaiting).Seconds()
		}
		s.metrics.lag.WithLabelValues(t.name).Set(lag)
	}
	ctx, cancel := context.WithTimeout(ctx, reportEvery)
	defer cancel()
	if err := member.Commit(ctx, offsets...); err != nil {
		s.log.Debug("cannot commit the copy of the sink's position", "error", err)
	}
}
