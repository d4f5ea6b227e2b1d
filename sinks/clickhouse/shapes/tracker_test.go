package shapes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/schemas"
)

// feed numbers events from 0, and keeps what a sink would store. Its clock stands still unless a test moves it.
type feed struct {
	*Tracker
	now     time.Time
	count   int
	batches uint64
	reads   int
	rows    map[string]Field
	changes []string
}

func newFeed() *feed {
	return &feed{Tracker: NewTracker(), now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), rows: map[string]Field{}}
}

// events makes n events. A # in the payload becomes the event's number.
func (f *feed) events(n int, payload string, edits ...func(*schemas.Event)) (made []schemas.Event) {
	for range n {
		number := fmt.Sprint(f.count)
		e := schemas.Event{
			Source: "billing", Type: "paid", ID: number, Origin: schemas.OriginWebhook,
			ReceivedAt: f.now.Add(time.Duration(f.count) * time.Millisecond), Payload: []byte(strings.ReplaceAll(payload, "#", number)),
		}
		for _, edit := range edits {
			edit(&e)
		}
		made = append(made, e)
		f.count++
	}
	return made
}

func (f *feed) learn(parts ...[]schemas.Event) {
	events := slices.Concat(parts...)
	var b Batch
	for i := range events {
		b.Add(&events[i], i)
	}
	f.batches++
	f.Learn(&b, f.batches, f.now, func(i int) *schemas.Event {
		f.reads++
		return &events[i]
	})
	unsaved := f.TakeUnsaved(f.now, true)
	for _, row := range unsaved.Fields {
		f.rows[row.Path+" "+row.JSONType] = *row
	}
	for _, c := range unsaved.Changes {
		text := fmt.Sprint(c.Kind, " ", c.Path, " ", c.Was, " ", c.Became, " at ", c.EventID)
		if c.EndedAt != nil {
			text += " ended"
		}
		f.changes = append(f.changes, strings.Join(strings.Fields(text), " "))
	}
}

func (f *feed) restart() {
	var rows []Field
	for _, row := range f.rows {
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(x, y Field) int { return strings.Compare(x.Path, y.Path) })
	f.Tracker = NewTracker()
	for _, row := range rows {
		f.Restore(row)
	}
}

func (f *feed) want(t *testing.T, changes ...string) {
	t.Helper()
	if !slices.Equal(f.changes, changes) {
		t.Errorf("found %q, want %q", f.changes, changes)
	}
}

func of(tenant string) func(*schemas.Event) { return func(e *schemas.Event) { e.Tenant = tenant } }

const (
	usual   = `{"id":#,"api_version":"v1","plan":{"seats":1},"lines":[{"sku":"a"}],"metadata":{"order":"1"}}`
	without = `{"id":#,"api_version":"v1","lines":[{"sku":"a"}],"metadata":{"order":"1"}}`
)

func TestWhatIsAChange(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`"plan":{"seats":1},`, ``, "field_gone plan at 60"},
		{`"seats":1`, `"seats":"1"`, "type_changed plan.seats number string at 60"},
		{`{"seats":1}`, `"plan_1"`, "type_changed plan object string at 60"},
		{`"sku"`, `"code"`, "field_gone lines.*.sku at 60"},
		{`v1`, `v2`, "version_changed v1 v2 at 60"},
		{`{"seats":1}`, `null`, ""},
		{`{"seats":1}`, `"[redacted]"`, ""},
		{`"seats":1`, `"seats":1.5,"new":true`, ""},
		{`{"sku":"a"}`, ``, ""},
		{`{"order":"1"}`, `{"cart":2}`, ""},
	} {
		f := newFeed()
		f.learn(f.events(60, usual), f.events(30, strings.Replace(usual, c.from, c.to, 1)))
		if got := strings.Join(f.changes, "; "); got != c.want {
			t.Errorf("%s to %s gives %q", c.from, c.to, got)
		}
	}
}

func TestWhatIsNoEvidence(t *testing.T) {
	for name, edit := range map[string]func(*schemas.Event){
		"replays":        func(e *schemas.Event) { e.Origin = schemas.OriginReplay },
		"reconciled":     func(e *schemas.Event) { e.Origin = schemas.OriginReconciled },
		"snapshots":      func(e *schemas.Event) { e.Snapshot = true },
		"thin":           func(e *schemas.Event) { e.Thin = true },
		"another tenant": of("other"),
		"a backlog":      func(e *schemas.Event) { e.ReceivedAt = e.ReceivedAt.Add(-time.Hour) },
		"copies":         func(e *schemas.Event) { e.Payload = []byte(`{"id":1}`) },
		"not JSON":       func(e *schemas.Event) { e.Payload = e.Payload[:20] },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFeed()
			f.learn(f.events(60, usual))
			f.learn(f.events(30, `{"id":#,"api_version":"v0"}`, edit))
			f.want(t)
		})
	}
}

func TestAnOptionalFieldMayStayAway(t *testing.T) {
	f := newFeed()
	for range 50 {
		f.learn(f.events(9, usual), f.events(1, without))
	}
	f.learn(f.events(100, without))
	f.want(t)
}

func TestAGradualChangeOutlastsRestartsAndRepeatedBatchesAndEnds(t *testing.T) {
	f := newFeed()
	f.learn(f.events(60, usual))
	for range 20 {
		f.learn(f.events(1, without), f.events(2, usual))
	}
	last := f.events(runLength-1, without)
	f.learn(last)
	f.restart()
	f.batches--
	f.learn(last)
	f.want(t)
	f.learn(f.events(1, without))
	f.restart()
	f.learn(f.events(30, without), f.events(runLength, usual))
	f.want(t, "field_gone plan at 60", "field_gone plan at 60 ended")
}

func TestOneTenantUpgradesBesideAnother(t *testing.T) {
	f := newFeed()
	upgraded := strings.Replace(without, "v1", "v2", 1)
	for range 60 {
		f.learn(f.events(1, usual, of("old")), f.events(1, upgraded, of("new")))
	}
	f.want(t)
	for range 20 {
		f.learn(f.events(1, upgraded, of("old")), f.events(1, upgraded, of("new")))
	}
	f.want(t, "version_changed v1 v2 at 120", "field_gone plan at 120")
}

func TestUnderLoadFewAreReadAndTheFirstEventIsExact(t *testing.T) {
	f := newFeed()
	f.learn(f.events(60, usual))
	f.allowance, f.reads = 2000, 0
	events := slices.Concat(f.events(12_345, usual), f.events(8000, without))
	slices.Reverse(events)
	f.learn(events)
	f.want(t, "field_gone plan at 12405")
	if f.reads > 100 {
		t.Errorf("%d events were read", f.reads)
	}
}

func TestKeysThatAreDataMakeFewRowsAndNoChange(t *testing.T) {
	f := newFeed()
	f.learn(f.events(100, `{"metadata":{"alice":{"bob":1}},"by":{"alice@example.com":{"n":#},"cus_NffrFeUfNVxHib":1,"U0G9QF9C":1,"#":1}}`))
	f.learn(f.events(100, `{"metadata":{},"by":{"bob@example.com":{"m":#}}}`))
	for row := range f.rows {
		if path, _, _ := strings.Cut(row, " "); !slices.Contains([]string{"metadata", "by", "by.*", "by.*.n", "by.*.m"}, path) {
			t.Errorf("%s is stored", row)
		}
	}
	f.want(t)

	f = newFeed()
	for i := range 5000 {
		word := strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(i))
		f.learn(f.events(1, fmt.Sprintf(`{"votes":{%q:#}}`, word)))
	}
	f.restart()
	if f.fields != 2 {
		t.Errorf("a map by name has %d fields", f.fields)
	}
}

func TestNamesAreToldFromData(t *testing.T) {
	for _, name := range strings.Fields("sha256 last4 address_line1_check oauth2Token MessageSid PULL_REQUEST _links ToZip customerIDList three_d_secure") {
		if !isName(name) {
			t.Errorf("%s is taken for data", name)
		}
	}
	for _, data := range strings.Fields("a@b.c +15550100 2027-01-01 in_1MtHbELkdIwHu7ix f47ac10b-58cc-4372-a567-0e02b2c3d479 user_12345 example.com 山田") {
		if isName(data) {
			t.Errorf("%s is taken for a name", data)
		}
	}
}

func TestAFormHasFields(t *testing.T) {
	f := newFeed()
	f.learn(f.events(60, "Sid=#&To=x&ApiVersion=2010"), f.events(10, "Sid=#&ApiVersion=2010"))
	f.want(t, "field_gone To at 60")
}
