//go:build full

package clickhouse

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/schemas"
)

// parts counts the parts of the job that a sink is at work on.
func (s *Sink) parts() (n int) {
	s.metrics.lag.mu.Lock()
	defer s.metrics.lag.mu.Unlock()
	for _, lags := range s.metrics.lag.byPart {
		n += min(len(lags), 1)
	}
	return n
}

func TestSinksShareTheShardsAndCountOnceAfterDyingAtEachStep(t *testing.T) {
	t.Parallel()
	f := newWideFixture(t, 36)
	var fatal atomic.Value
	fatal.Store("")
	start := func() (*Sink, func()) {
		s := f.sink()
		s.step = func(name string) error {
			if name == fatal.Load() {
				return errors.New("killed")
			}
			return nil
		}
		return s, f.run(s)
	}
	sinks, stops := make([]*Sink, 3), make([]func(), 3)
	for i := range sinks {
		sinks[i], stops[i] = start()
	}
	for round, step := range []string{"claimed", "inserted", "reported"} {
		harness.Eventually(t, "each sink to have a shard", func() bool {
			return !slices.ContainsFunc(sinks, func(s *Sink) bool { return s.parts() != 1 })
		})
		deaths := func() float64 { return testutil.ToFloat64(sinks[round].metrics.failures.WithLabelValues("events")) }
		before := deaths()
		fatal.Store(step)
		f.traffic(step+"a", 60)
		harness.Eventually(t, "a writer to die", func() bool { return deaths() > before })
		stops[round]()
		// A batch cut afresh would now have other edges.
		f.traffic(step+"b", 60)
		fatal.Store("")
		sinks[round], stops[round] = start()
		f.awaitExactly(120 * (round + 1))
	}
	f.await("SELECT count() FROM sink_gaps", "0")
	f.awaitNoLag()
}

// awaitNoLag waits until the group's offsets are the ends of the events topic, with a status for each shard.
func (f *fixture) awaitNoLag() {
	f.t.Helper()
	topic := f.cluster.Topics.Events()
	ends, err := f.cluster.Ends(f.t.Context(), topic)
	f.ok(err)
	harness.Eventually(f.t, "each shard to commit its offsets", func() bool {
		offsets, _ := f.cluster.Admin.FetchOffsets(f.t.Context(), f.cluster.Topics.JobGroup(schemas.SinkJob))
		for p, end := range ends {
			offset := offsets[topic][int32(p)]
			if _, reports := schemas.ParsePartitionStatus(offset.Metadata); offset.At != end || reports != (p%schemas.SinkShardPartitions == 0) {
				return false
			}
		}
		return true
	})
}
