package clickhouse

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

type columns = map[string]declared.ColumnConfig

// declaring returns a sink with those tables, whose sources all speak as Stripe does.
func (f *fixture) declaring(tables declared.Section) *Sink {
	f.t.Helper()
	f.cfg.Tables = tables
	sources := providers.Section{"billing": {Provider: "stripe"}, "crm": {Provider: "stripe"}, "clinic": {Provider: "stripe"}}
	names := schemas.SourceNames{}
	names.Add("billing", "payments")
	known, err := SourcesOf(sources, names)
	f.ok(err)
	s := f.sinkOf(known)
	s.declaredTables, err = tables.Bind(sources, names)
	f.ok(err)
	return s
}

// bothKinds declares the tables each, of events, and latest, of objects.
func bothKinds(c columns) declared.Section {
	return declared.Section{"each": {Row: "event", Columns: c}, "latest": {Row: "object", Columns: c}}
}

func jsonColumns(types map[string]string) columns {
	c := columns{}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		c[name] = declared.ColumnConfig{Field: "json:" + name, Type: types[name]}
	}
	return c
}

// state is an event of billing about an object, with a version.
func state(id, object string, version int64, payload string) *schemas.Event {
	e := event("billing", id, payload)
	e.ObjectID, e.Version = object, schemas.Version{Known: true, Value: version}
	return e
}

// send writes events that arrive a millisecond apart, unless they are older than a minute.
func (f *fixture) send(events ...*schemas.Event) {
	f.t.Helper()
	var records []*kgo.Record
	start := time.Now().Add(-time.Duration(len(events)) * time.Millisecond)
	for i, e := range events {
		sent := *e
		if time.Since(e.ReceivedAt) < time.Minute {
			sent.ReceivedAt = start.Add(time.Duration(i) * time.Millisecond)
		}
		records = append(records, sent.Record(f.cluster.Topics.Events()))
	}
	f.write(records...)
}

// awaitEvents waits until the events table, and so each declared one, has n copies.
func (f *fixture) awaitEvents(n int) {
	f.t.Helper()
	f.await("SELECT count() FROM events", fmt.Sprint(n))
}

// expect is for a result that must be right already. Write a NULL column as ifNull(toString(c), '-').
func (f *fixture) expect(query, want string) {
	f.t.Helper()
	if got, err := text(f.t.Context(), f.db, query); got != want || err != nil {
		f.t.Errorf("%s\n gave %q, %v\nwant %q", query, got, err, want)
	}
}

// shown selects columns so that a NULL shows as a dash.
func shown(list, from string) string {
	return "SELECT * APPLY (c -> ifNull(toString(c), '-')) FROM (SELECT " + list + " FROM " + from + ")"
}
