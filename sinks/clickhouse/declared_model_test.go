package clickhouse

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/schemas"
)

// tableModel decides as a processor does: it drops copies and replays, and takes each event that is not stale.
type tableModel struct {
	each, latest map[string]*schemas.Event
}

func (m tableModel) take(e *schemas.Event) {
	id, object := e.Tenant+" "+e.ID, e.Tenant+" "+e.ObjectID+" "+e.Version.Facet
	if m.each[id] != nil {
		return
	}
	m.each[id] = e
	top := m.latest[object]
	if top == nil || cmp.Or(cmp.Compare(e.Version.Value, top.Version.Value), cmp.Compare(e.Version.Stage, top.Version.Stage)) >= 0 {
		m.latest[object] = e
	}
}

// rows gives the model's rows in order. An event's payload has its ID in each field.
func (tableModel) rows(events map[string]*schemas.Event, column func(*schemas.Event) string) string {
	var rows []string
	for _, key := range slices.Sorted(maps.Keys(events)) {
		rows = append(rows, key+" "+column(events[key]))
	}
	return strings.Join(rows, "|")
}

// randomCopy returns a new event, or a copy or a replay of one that was sent.
func randomCopy(random *rand.Rand, sent []*schemas.Event, at time.Time) *schemas.Event {
	if len(sent) > 0 && random.IntN(3) == 0 {
		again := *sent[random.IntN(len(sent))]
		again.ReceivedAt = at
		if random.IntN(2) == 0 {
			again = again.Replayed(schemas.Replay{ID: "r", Processor: "app"}, "replay", at)
		}
		return &again
	}
	id := fmt.Sprint("e", len(sent))
	e := state(id, fmt.Sprint("o", random.IntN(8)), random.Int64N(3)-1, fmt.Sprintf(`{"a":%q,"b":%[1]q}`, id))
	e.ReceivedAt, e.Tenant = at, fmt.Sprint("t", random.IntN(2))
	e.Version.Stage, e.Version.Facet = int8(random.IntN(3)-1), fmt.Sprint("f", random.IntN(2))
	if random.IntN(4) == 0 {
		e.Origin, e.Snapshot = schemas.OriginReconciled, e.Version.Stage < 0
	}
	return e
}

// checkAgainstModel runs a deploy that goes back and forth between no tables, one column and two, with sinks that
// die at any step of a batch or a fill.
func checkAgainstModel(t *testing.T, f *fixture, seed uint64, rounds int) {
	random := rand.New(rand.NewPCG(seed, 0))
	model := tableModel{each: map[string]*schemas.Event{}, latest: map[string]*schemas.Event{}}
	one, two := jsonColumns(map[string]string{"a": "String"}), jsonColumns(map[string]string{"a": "String", "b": "String"})
	var sent []*schemas.Event
	start := time.Now().Add(-time.Hour)
	for round := range rounds {
		from := len(sent)
		for range 60 {
			// Several arrive in one millisecond, as the items of a batch do.
			sent = append(sent, randomCopy(random, sent, start.Add(time.Duration(len(sent)/3)*time.Millisecond)))
			model.take(sent[len(sent)-1])
		}
		f.send(sent[from:]...)
		tables := bothKinds([]columns{one, two}[random.IntN(2)])
		if round < rounds-1 && random.IntN(3) == 0 {
			tables = nil
		} else if round == rounds-1 {
			tables = bothKinds(two)
		}
		s := f.declaring(tables)
		s.fillStep = 50
		var died atomic.Bool
		fatal := []string{"claimed", "declared", "inserted", "filled"}[random.IntN(4)]
		s.step = func(name string) error {
			if name == fatal && died.CompareAndSwap(false, true) {
				return errors.New("killed")
			}
			return nil
		}
		stop := f.run(s)
		if round < rounds-1 {
			// The next config takes over at the crash, or once all is written if this sink never comes to that step.
			harness.Eventually(t, "the sink to die or finish", func() bool {
				count, _ := text(t.Context(), f.db, "SELECT count() FROM events")
				return died.Load() || count == fmt.Sprint(len(sent))
			})
			stop()
		}
	}
	f.awaitEvents(len(sent))
	const both = "ifNull(a, '-') || ifNull(b, '-')"
	f.await("SELECT tenant, event_id, "+both+" FROM each ORDER BY tenant, event_id", model.rows(model.each, func(e *schemas.Event) string { return e.ID + e.ID }))
	f.await("SELECT tenant, object_id, facet, "+both+", deleted FROM latest ORDER BY tenant, object_id, facet",
		model.rows(model.latest, func(e *schemas.Event) string { return fmt.Sprint(e.ID+e.ID, " ", e.Version.Stage > 0) }))
}

func TestDeclaredTablesMatchAModelThroughCrashesAndDeploys(t *testing.T) {
	t.Parallel()
	checkAgainstModel(t, newFixture(t, harness.ClickHouse(t)), 1, 3)
}
