package clickhouse

import (
	"testing"
	"time"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

func TestErasureReachesDeclaredRowsThatOutliveTheirPayloads(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	c := jsonColumns(map[string]string{"email": "String", "tags": "Array(String)", "n": "Int64"})
	faceted := state("e5", "grouped", 1, `{"n":5}`)
	faceted.Version.Facet = "customer/cus_gone/"
	f.send(state("e1", "sub", 1, `{"email":"old@example.com","n":1}`), state("e2", "sub", 2, `{"email":"jo@example.com","n":2}`),
		state("e3", "cus_gone", 1, `{"n":3}`), state("e4", "tagged", 1, `{"tags":["cus_gone"],"n":4}`), faceted, state("e6", "other", 1, `{"n":6}`))
	stop := f.run(f.declaring(bothKinds(c)))
	f.awaitEvents(6)
	f.send(state("e7", "other", 0, `{"n":7}`))
	f.awaitEvents(7)
	stop()
	f.ok(f.db.Exec(t.Context(), "ALTER TABLE events UPDATE payload = '' WHERE event_id IN ('e2', 'e4') SETTINGS mutations_sync = 1"))

	hashes, err := erasure.HashValues("salt", []string{"jo@example.com", "cus_gone"})
	f.ok(err)
	record := &schemas.Erasure{At: time.Now(), Salt: "salt"}
	for _, hash := range hashes {
		record.Values = append(record.Values, hash[:]...)
	}
	for e, err := range f.db.FindErased(t.Context(), erasure.NewSet(record)) {
		f.ok(err)
		hash := erasure.EventHash(e.Source, e.Tenant, e.ID)
		record.Events = append(record.Events, hash[:]...)
	}
	_, err = f.db.Erase(t.Context(), erasure.NewSet(record))
	f.ok(err)

	const objects = "left(object_id, 7), left(facet, 7), payload_kept, email, tags, n"
	const want = "erased-  erased - [] -|grouped erased- erased - [] -|other  whole - [] 6|sub  erased - [] -|tagged  erased - [] -"
	f.expect(shown(objects, "latest ORDER BY object_id"), want)
	f.expect(shown("n", "each ORDER BY event_id"), "1|-|-|-|-|6|7")
	for _, table := range []string{"declared_latest_states", "declared_each_events", "events"} {
		f.expect("SELECT count() FROM "+table+" WHERE match(toString(tuple(*)), 'cus_gone|jo@')", "0")
	}
	// A table that is filled afterwards does not take the older state for the latest either.
	f.run(f.declaring(declared.Section{"later": {Row: "object", Columns: c}}))
	f.await(shown(objects, "later ORDER BY object_id"), want)
}
