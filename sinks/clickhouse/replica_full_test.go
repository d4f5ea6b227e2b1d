//go:build full

package clickhouse

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/schemas"
)

// replicate sends the sinks that are made from now on through a proxy. The fixture's own queries go straight to the server.
func (f *fixture) replicate(t *testing.T) *replicaProxy {
	proxy := newReplicaProxy(t, f.cfg.URL.Reveal())
	f.cfg.URL = setting.Secret(proxy.url)
	return proxy
}

func TestWritersDoNotRefuseOneAnotherOnReplicas(t *testing.T) {
	t.Parallel()
	f := newWideFixture(t, 36)
	f.ok(f.db.Migrate(t.Context()))
	f.replicate(t)
	sinks := []*Sink{f.sink(), f.sink()}
	for _, s := range sinks {
		f.run(s)
	}
	for round := range 3 {
		f.traffic(fmt.Sprint(round, "-"), 90)
		f.awaitExactly(90 * (round + 1))
	}
	f.await("SELECT count() FROM sink_gaps", "0")
}

func TestAnInsertWhoseQuorumTimedOutIsConfirmedAndCountsOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	f.ok(f.db.Migrate(t.Context()))
	proxy := f.replicate(t)
	proxy.timeOutQuorums.Store(true)
	f.traffic("a", 30)
	s := f.sink()
	f.run(s)
	f.awaitExactly(30)
	f.await("SELECT countIf(starts != ends) FROM sink_batches FINAL", "0")
	harness.Eventually(t, "each claim and batch to be confirmed", func() bool { return proxy.unconfirmed() == 0 })
	f.awaitExactly(30)
	if failures := testutil.ToFloat64(s.metrics.failures.WithLabelValues(eventsTable)); failures < 3 {
		t.Errorf("the writer failed %v times, want once for each of two claims and a batch", failures)
	}
}

func TestAReadDoesNotMoveToAnotherReplicaAfterItsSync(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	f.ok(f.db.Migrate(t.Context()))
	proxy := f.replicate(t)
	db := open(t, f.cfg)
	proxy.dropAfterSync.Store(20)
	for range 20 {
		if _, err := db.latestClaim(t.Context(), "s"); err == nil {
			t.Fatal("a claim was read although the synced connection was lost")
		}
	}
	_, err := db.latestClaim(t.Context(), "s")
	f.ok(err)
}

func TestMigrationsWaitForAReplicaThatIsBehind(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	f.replicate(t)
	f.ok(open(t, f.cfg).Migrate(t.Context()))
}

func TestFillsAndErasureKeepTheRulesOfReplicas(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	f.ok(f.db.Migrate(t.Context()))
	proxy := f.replicate(t)
	f.send(state("e1", "cus_gone", 1, `{"n":1}`), state("e2", "other", 1, `{"n":2}`))
	stop := f.run(f.sink())
	f.awaitEvents(2)
	stop()
	stop = f.run(f.declaring(bothKinds(jsonColumns(map[string]string{"n": "Int64"}))))
	f.await("SELECT countIf(done) FROM declared_fills FINAL", "2")
	db := open(t, f.cfg)
	_, err := db.AwaitBatches(t.Context())
	f.ok(err)
	stop()

	hashes, err := erasure.HashValues("salt", []string{"cus_gone"})
	f.ok(err)
	hash := erasure.EventHash(state("e1", "", 1, "").Source, "", "e1")
	set := erasure.NewSet(&schemas.Erasure{At: time.Now(), Salt: "salt", Values: hashes[0][:], Events: hash[:]})
	_, err = db.Erase(t.Context(), set)
	f.ok(err)
	f.expect(shown("left(object_id, 7), n", "latest ORDER BY object_id"), "erased- -|other 2")

	// This replica has nothing left to erase, which says nothing of one that is down.
	proxy.replicaDown.Store(true)
	if _, err := db.Erase(t.Context(), set); !HasCode(err, 341) {
		t.Errorf("an erasure with a replica down gave %v", err)
	}
}
