package clickhouse

import (
	"testing"
	"time"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/schemas"
)

func TestAnErasureReachesTheEventsThatAChangeNames(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	for _, id := range []string{"open/cus_123", "open/cus_456"} {
		f.cluster.Note(t.Context(), schemas.Change{Kind: schemas.ChangeReplay, Source: "billing", Detail: "1 event", EventIDs: []string{id}})
	}
	f.run(f.sink())
	const named = "SELECT id FROM changes ARRAY JOIN event_ids AS id ORDER BY id"
	f.await(named, "open/cus_123|open/cus_456")
	hashes, err := erasure.HashValues("salt", []string{"cus_123"})
	f.ok(err)
	_, err = f.db.Erase(t.Context(), erasure.NewSet(&schemas.Erasure{At: time.Now(), Salt: "salt", Values: hashes[0][:]}))
	f.ok(err)
	f.await(named, "open/cus_456")
}
