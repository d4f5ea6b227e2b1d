package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

const (
	// reportEvery is how often the sink commits a copy of its position, with its state. The first reports come sooner.
	reportEvery = 5 * time.Second
	// firstTry is the most that a ClickHouse which does not answer adds to a start.
	firstTry = 10 * time.Second
	// describeEvery is how soon a new partition is noticed.
	describeEvery = 30 * time.Second
)

// Sink is the role that writes ClickHouse. Its replicas share the shards of the topics.
type Sink struct {
	db           *DB
	cluster      *kafka.Cluster
	tables       []table
	privacyRules privacyRules
	erasures     erasure.Log
	log          *slog.Logger
	metrics      metrics

	declaredTables  []*declared.Table
	declaredMetrics declaredMetrics

	migrating sync.Mutex
	tried     atomic.Bool
	// step is called after each step of a batch, so that tests can stop the sink there.
	step func(name string) error
	// These are the constants, except in tests.
	describeEvery, overdueAfter time.Duration
	fillStep                    uint64
}

// newSink prepares a sink.
func newSink(cfg Config, sources Sources, cluster *kafka.Cluster, log *slog.Logger, registerer prometheus.Registerer) (*Sink, error) {
	privacyRules, err := newPrivacyRules(cfg, sources)
	if err != nil {
		return nil, err
	}
	db, err := Open(cfg)
	if err != nil {
		return nil, err
	}
	return &Sink{
		db: db, cluster: cluster, tables: allTables(cluster.Topics), privacyRules: privacyRules, log: log, metrics: newMetrics(registerer),
		step: func(string) error { return nil }, describeEvery: describeEvery, overdueAfter: overdueAfter,
		declaredMetrics: newDeclaredMetrics(registerer), fillStep: fillStep,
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
	// Each writer tries again, and reports why it cannot.
	if s.migrate(first) == nil {
		_ = s.db.MigrateDeclared(first)
	}
	cancel()
	s.tried.Store(true)
	return s.cluster.Share(ctx, schemas.SinkJob, schemas.SinkShards, s.work)
}

// shardTask is one shard of one table.
type shardTask struct {
	table
	shard int32
	// partitions is how many the whole topic has, at least.
	partitions int32
	progress   progress
}

// work writes one part of the job, until ctx ends or a topic changes. The job has a part for each shard
// of the events topic, which includes the same shard of each other topic.
func (s *Sink) work(ctx context.Context, member *kafka.Member, part int32) error {
	topics := map[string]kafka.Topic{}
	if _, err := s.describe(ctx, topics); topics[s.cluster.Topics.Events()].Partitions == 0 {
		return err
	}
	var writers sync.WaitGroup
	defer writers.Wait()
	defer s.metrics.lag.set(part, nil)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	shardTasks := s.shardTasks(topics, part)
	defer s.forgetHeld(shardTasks)
	for _, d := range shardTasks {
		writers.Go(func() { s.keepWriting(ctx, d) })
	}
	writers.Go(func() {
		defer cancel()
		for changed := false; !changed && retry.Sleep(ctx, s.describeEvery); {
			changed, _ = s.describe(ctx, topics) // a writer reports why it cannot read
		}
	})
	for reports := 1; retry.Sleep(ctx, retry.Backoff(reports, 250*time.Millisecond, reportEvery)); reports++ {
		s.publish(ctx, member, part, shardTasks)
	}
	return nil
}

// describe brings topics up to date, as far as Kafka answers, and reports whether one is new, was made
// again or has grown.
func (s *Sink) describe(ctx context.Context, topics map[string]kafka.Topic) (changed bool, err error) {
	for _, t := range s.tables {
		now, failure := s.cluster.Describe(ctx, t.topic)
		if was := topics[t.topic]; failure == nil && (now.ID != was.ID || now.Partitions > was.Partitions) {
			topics[t.topic], changed = now, true
		}
		err = errors.Join(err, failure)
	}
	return changed, err
}

// shardTasks lists a part's shards. Those of a topic that has more than the events topic go round the parts.
func (s *Sink) shardTasks(topics map[string]kafka.Topic, part int32) (shardTasks []*shardTask) {
	parts := schemas.SinkShards(topics[s.cluster.Topics.Events()].Partitions)
	for _, t := range s.tables {
		partitions := topics[t.topic].Partitions
		for shard := range schemas.SinkShards(partitions) {
			if shard%parts == part {
				shardTasks = append(shardTasks, &shardTask{table: t, shard: shard, partitions: partitions})
			}
		}
	}
	return shardTasks
}

func (s *Sink) keepWriting(ctx context.Context, d *shardTask) {
	for fails := 1; ; fails++ {
		began := time.Now()
		err := (&writer{Sink: s, shardTask: d}).run(ctx)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errNewErasure) {
			continue
		}
		if errors.Is(err, errTableMade) {
			continue
		}
		s.metrics.failures.WithLabelValues(d.name).Inc()
		if d.progress.fail(err) {
			s.log.Error("the sink cannot write, and keeps trying: the records wait in Kafka", "table", d.name, "shard", d.shard, "error", err)
		}
		if time.Since(began) > time.Minute {
			fails = 1
		}
		retry.Sleep(ctx, retry.Backoff(fails, 100*time.Millisecond, 5*time.Second))
	}
}

// migrate lets one writer do the work for all.
func (s *Sink) migrate(ctx context.Context) error {
	s.migrating.Lock()
	defer s.migrating.Unlock()
	return s.db.Migrate(ctx)
}

// forgetHeld removes the gauges of shards that another sink may now have.
func (s *Sink) forgetHeld(shardTasks []*shardTask) {
	for _, d := range shardTasks {
		s.metrics.held.DeleteLabelValues(d.name, fmt.Sprint(d.shard))
	}
}

func (s *Sink) publish(ctx context.Context, member *kafka.Member, part int32, shardTasks []*shardTask) {
	var offsets []kafka.Offset
	now, lags := time.Now(), map[string]time.Duration{}
	for _, d := range shardTasks {
		commits, status := d.progress.commits(d.topic, d.first(), now)
		offsets = append(offsets, commits...)
		var lag time.Duration
		if !status.OldestWaiting.IsZero() {
			lag = now.Sub(status.OldestWaiting)
		}
		lags[d.name] = max(lags[d.name], lag)
		var heldRows int64
		for _, held := range status.Held {
			heldRows += held.Events
		}
		s.metrics.held.WithLabelValues(d.name, fmt.Sprint(d.shard)).Set(float64(heldRows))
	}
	s.metrics.lag.set(part, lags)
	if len(offsets) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, reportEvery)
	defer cancel()
	if err := member.Commit(ctx, offsets...); err != nil {
		s.log.Debug("cannot commit the copy of the sink's position", "error", err)
	}
}
