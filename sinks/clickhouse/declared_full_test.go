//go:build full

package clickhouse

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/schemas"
	tables "github.com/hookline/hookline/schemas/clickhouse"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

func TestDeclaredTablesMatchAModelForMoreSeedsAndShards(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed+2), func(t *testing.T) {
			t.Parallel()
			checkAgainstModel(t, newWideFixture(t, int32(1+seed%2)*schemas.SinkShardPartitions), seed+2, 6)
		})
	}
}

func TestAnInterruptedFillGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	for i := range 35 {
		e := state(fmt.Sprint(i), "a", 1, `{"n":1}`)
		e.ReceivedAt = time.Now().Add(-time.Duration(i+1) * time.Hour)
		f.send(e)
	}
	stop := f.run(f.declaring(nil))
	f.awaitEvents(35)
	stop()
	section := bothKinds(jsonColumns(map[string]string{"n": "Int64"}))
	delete(section, "latest")
	var steps atomic.Int64
	stuck := f.declaring(section)
	stuck.fillStep = 10
	stuck.step = func(name string) error {
		if name == "filled" && steps.Add(1) > 2 {
			return errors.New("killed")
		}
		return nil
	}
	stop = f.run(stuck)
	f.await("SELECT events, done FROM declared_fills FINAL", "20 false")
	f.send(state("live", "a", 1, `{"n":1}`))
	f.awaitEvents(36)
	stop()
	next := f.declaring(section)
	f.run(next)
	f.await("SELECT events, done FROM declared_fills FINAL", "35 true")
	f.expect("SELECT sum(n) FROM each", "36")
	// The last batch may be repeated, which is one row more.
	if rows := testutil.ToFloat64(next.metrics.rows.WithLabelValues("each")); rows > 16 {
		t.Errorf("%v rows were written for the 15 that were left", rows)
	}
}

func TestASinkWithNoRightToDDLWritesWhatTheOwnerMadeAndAnAnalystReadsIt(t *testing.T) {
	t.Parallel()
	one, two := jsonColumns(map[string]string{"payload": "Int64"}), jsonColumns(map[string]string{"payload": "Int64", "b": "Int64"})
	// The embedded server takes users only from its files, so the grants come from another's tables.
	cfg := configFor(harness.ClickHouse(t))
	cfg.Tables = bothKinds(one)
	model := &fixture{t: t, db: open(t, cfg)}
	model.ok(errors.Join(model.db.Migrate(t.Context()), model.db.MigrateDeclared(t.Context())))
	grants, err := model.db.AnalystGrants(t.Context())
	model.ok(err)
	for i := range grants {
		grants[i] = strings.Replace(grants[i], model.db.options.Auth.Database, "hookline", 1)
	}
	server := harness.PrivateClickHouse(t, embedded.ClickHouseUser{Name: "analyst", Password: "password", Grants: grants},
		embedded.ClickHouseUser{Name: "writer", Password: "password", Grants: []string{"GRANT SELECT, INSERT ON hookline.*"}})
	as := func(user string) string {
		address, err := url.Parse(server.URL)
		model.ok(err)
		address.User = url.UserPassword(user, "password")
		return address.String()
	}
	owner := open(t, configFor(server.URL))
	runScript := func(c columns) {
		cfg.Tables = bothKinds(c)
		for statement := range strings.SplitSeq(strings.TrimSuffix(Script(cfg), ";\n"), ";\n") {
			model.ok(owner.Exec(t.Context(), statement))
		}
	}
	runScript(one)

	f := newFixture(t, as("writer"))
	f.send(state("1", "a", 1, `{"payload":1,"b":2}`))
	s := f.declaring(bothKinds(two))
	s.describeEvery = 200 * time.Millisecond
	f.run(s)
	analyst := &fixture{t: t, db: open(t, configFor(as("analyst")))}
	analyst.await("SELECT each.payload, latest.payload FROM each, latest", "1 1")
	runScript(two)
	analyst.await("SELECT each.b, latest.b FROM each, latest", "2 2")
}

func TestAChangedDeclarationLosesNoValue(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	before := jsonColumns(map[string]string{"dropped": "String", "retyped": "String", "moved": "Int64"})
	f.send(state("old", "old", 1, `{"dropped":"a","retyped":"1","moved":2,"added":3}`))
	stop := f.run(f.declaring(bothKinds(before)))
	f.awaitEvents(1)
	// The next sink repeats the last batch from Kafka, so that must be another.
	f.send(state("kept", "kept", 1, `{"dropped":"b","retyped":"x","moved":5,"to":6,"added":7}`))
	f.awaitEvents(2)
	stop()
	// These rows are as the release before declared tables wrote them. The payload of one has expired, and a late event has an older version.
	f.ok(f.db.Exec(t.Context(), `INSERT INTO events (received_at, source, event_id, event_type, object_id, version, origin, payload_bytes, payload_kept, payload) VALUES
		(now() - 60, 'billing', 'l1', 'customer.deleted', 'legacy', 1e9, 'webhook', 9, 'whole', '{"type":"customer.deleted","created":1,"data":{"object":{"object":"customer","id":"legacy"}}}'),
		(now() - 50, 'billing', 'l2', 'customer.updated', 'legacy', 1e9, 'webhook', 9, 'whole', '{"type":"customer.updated","created":1,"data":{"object":{"object":"customer","id":"legacy"}}}'),
		(now() - 60, 'billing', 'x2', 'customer.updated', 'expired', 2, 'webhook', 9, 'whole', ''),
		(now() - 50, 'billing', 'x1', 'customer.updated', 'expired', 1, 'webhook', 9, 'whole', '{}')`))
	f.ok(f.db.Exec(t.Context(), "ALTER TABLE events UPDATE payload = '' WHERE event_id = 'old' SETTINGS mutations_sync = 1"))

	after := jsonColumns(map[string]string{"retyped": "Int64", "added": "Int64"})
	after["moved"] = declared.ColumnConfig{Field: "json:to", Type: "Int64"}
	f.send(state("new", "new", 1, `{"dropped":"c","retyped":8,"to":9,"added":10}`))
	f.run(f.declaring(bothKinds(after)))
	f.await("SELECT count() FROM declared_fills FINAL WHERE done AND events >= 6", "2")
	f.awaitEvents(7)
	for _, table := range []string{"each", "latest"} {
		f.expect(shown("object_id, dropped, retyped, moved, added", table+" WHERE object_id IN ('old', 'kept', 'new') ORDER BY object_id"), "kept b - 6 7|new - 8 9 10|old a 1 2 -")
	}
	f.expect("SELECT object_id, deleted FROM latest WHERE object_id IN ('legacy', 'expired')", "legacy true")
}

func TestATableThatCannotBeMadeHoldsUpNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	f.ok(f.db.Exec(t.Context(), "CREATE TABLE latest ENGINE = Memory AS SELECT 'mine' AS owner"))
	f.send(state("1", "a", 1, `{"n":1}`))
	s := f.declaring(bothKinds(jsonColumns(map[string]string{"n": "Int64"})))
	s.describeEvery = 200 * time.Millisecond
	f.run(s)
	f.awaitEvents(1)
	f.expect("SELECT owner, n FROM latest, each", "mine 1")
	if missing := testutil.ToFloat64(s.declaredMetrics.missing.WithLabelValues("latest")); missing != 1 {
		t.Errorf("the gauge of the missing table is %v", missing)
	}
	check := f.cfg.Tables.Tables()[1].Schema(tables.Layout{}, nil).Script()[0]
	if err := f.db.Exec(t.Context(), check); err == nil || !strings.Contains(err.Error(), "hookline did not make") {
		t.Errorf("the printed script would replace the user's table: %v", err)
	}
	f.ok(f.db.Exec(t.Context(), "DROP TABLE latest"))
	f.await("SELECT n FROM latest", "1")
}
