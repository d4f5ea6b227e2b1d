//go:build full

package clickhouse

import (
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

// Whoever makes the table again, as hookline migrate or another shard's writer does, no insert of this writer fails.
func TestATableThatIsDroppedAndMadeAgainIsFilledAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	f.send(state("1", "a", 1, `{"n":1}`))
	s := f.declaring(declared.Section{"each": {Row: "event", Columns: jsonColumns(map[string]string{"n": "Int64"})}})
	s.describeEvery = 200 * time.Millisecond
	f.run(s)
	f.awaitEvents(1)
	f.await("SELECT done FROM declared_fills FINAL", "true")
	f.ok(f.db.Exec(t.Context(), "DROP TABLE each, declared_each_events"))
	f.ok(s.db.MigrateDeclared(t.Context()))
	f.await("SELECT n FROM each", "1")
}

func TestASourceThatATableComesToTakeIsFilledIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	section := declared.Section{"each": {Preset: "stripe.charges", Row: "event", Types: []string{"*"}}}
	s := f.declaring(section)
	names := schemas.SourceNames{}
	names.Add("billing", "payments")
	var err error
	s.declaredTables, err = section.Bind(providers.Section{"billing": {Provider: "stripe"}, "crm": {Provider: "github"}}, names)
	f.ok(err)
	f.send(event("crm", "c", `{}`))
	stop := f.run(s)
	f.awaitEvents(1)
	// The next sink repeats the last batch from Kafka, so that must be another.
	f.send(event("billing", "b", `{}`))
	f.awaitEvents(2)
	f.await("SELECT done FROM declared_fills FINAL", "true")
	stop()
	f.run(f.declaring(section))
	f.await("SELECT event_id FROM each ORDER BY event_id", "b|c")
}
