package clickhouse

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/schemas"
)

func (f *fixture) erasureOfValue(value string) *schemas.Erasure {
	hashes, err := erasure.HashValues("salt", []string{value})
	f.ok(err)
	return &schemas.Erasure{ID: "er_1", At: time.Now(), Salt: "salt", Values: hashes[0][:]}
}

func TestABatchThatWasMadeBeforeAnErasureIsMadeAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	f.write(event("billing", "1", `["cus_1"]`).Record(f.cluster.Topics.Events()), event("billing", "2", `["cus_2"]`).Record(f.cluster.Topics.Events()))
	record, err := json.Marshal(f.erasureOfValue("cus_1"))
	f.ok(err)
	erase := sync.OnceValue(func() error {
		return f.cluster.Write(t.Context(), &kgo.Record{Topic: f.cluster.Topics.Erasures(), Key: []byte(schemas.ErasureKey + "er_1/a"), Value: record})
	})
	s := f.sink()
	s.tables = slices.DeleteFunc(s.tables, func(t table) bool { return t.name != "events" })
	s.step = func(string) error { return erase() } // the first step is the batch's claim
	f.run(s)
	f.await("SELECT event_id, payload_kept, payload FROM events ORDER BY event_id", `1 erased |2 whole ["cus_2"]`)
}

func TestAnErasureClearsProjectionsAndMentionsAndKnowsEveryTable(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	ctx := t.Context()
	f.ok(f.db.Migrate(ctx))
	f.ok(f.db.Exec(ctx, `INSERT INTO events (received_at, source, event_id, object_id, payload_kept, payload)
		SELECT now() - 60, 'billing', concat('cus_1:', toString(number)), 'cus_1', 'whole', '["cus_1"]' FROM numbers(2500)`))
	changed, err := f.db.Erase(ctx, erasure.NewSet(f.erasureOfValue("cus_1")))
	f.ok(err)
	if changed["events"] != 2500 {
		t.Errorf("changed %v", changed)
	}
	f.await(`SELECT count(), uniqExact(event_id), uniqExact(object_id), sum(length(payload) + length(mentions)), countIf(event_id LIKE 'cus%'),
		(SELECT count() FROM events WHERE object_id = 'cus_1'), (SELECT count() FROM events WHERE object_id = (SELECT any(object_id) FROM events)) FROM events`,
		"2500 2500 1 0 0 0 2500")

	all, err := f.db.erasables(ctx)
	f.ok(err)
	var tables []string
	f.ok(f.db.QueryRow(ctx, "SELECT groupArray(name) FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'").Scan(&tables))
	for _, name := range tables {
		onlyCounts := strings.HasSuffix(name, "_rollup") || name == "status_samples"
		onlyPositions := strings.HasPrefix(name, "sink_") || name == "schema_migrations" || name == "declared_fills"
		if !onlyCounts && !onlyPositions && !slices.ContainsFunc(all, func(t erasable) bool { return t.name == name }) {
			t.Errorf("an erasure does not search table %s: add it to erasables", name)
		}
	}
}
