package clickhouse

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
)

func TestDeclaredTablesHaveEachEventOnceAndEachObjectsLatestState(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	with := func(e *schemas.Event, change func(*schemas.Event)) *schemas.Event {
		changed := *e
		change(&changed)
		return &changed
	}
	daysAgo := func(days int) func(*schemas.Event) {
		return func(e *schemas.Event) {
			e.ReceivedAt, e.Window = time.Now().Add(-time.Duration(days)*day), 2*day+time.Hour
		}
	}
	first, hashed := state("t1", "tie", 5, `{"s":"first"}`), state("body-1", "hashed", 1, `{"s":"same"}`)
	events := []*schemas.Event{
		with(state("d2", "deleted", 5, `{"s":"gone"}`), func(e *schemas.Event) { e.Version.Stage = 1 }), state("d1", "deleted", 5, `{"s":"revived"}`),
		first, state("t2", "tie", 5, `{}`), first, new(first.Replayed(schemas.Replay{ID: "r", Processor: "app"}, "replay", time.Now())),
		state("n1", "tenants", 1, `{"s":"ours"}`), with(state("n1", "tenants", 9, `{"s":"theirs"}`), func(e *schemas.Event) { e.Tenant = "other" }),
		with(state("r1", "renamed", -2, `{"s":"old"}`), func(e *schemas.Event) { e.Source = "payments" }),
		with(state("r2", "renamed", -1, `{"s":"new"}`), func(e *schemas.Event) { e.FirstSource = "payments" }),
		with(state("r3", "renamed", 7, `{}`), func(e *schemas.Event) { e.Thin = true }),
		state("u1", "unversioned", 1, `{"s":"last"}`),
		with(event("billing", "u2", `{"type":"customer.deleted"}`), func(e *schemas.Event) { e.ObjectID, e.Type = "unversioned", "customer.deleted" }),
		with(state("p1", "parts", 1, `{"s":"before"}`), func(e *schemas.Event) { e.Version.Facet = schemas.PartFacet("a") }),
		with(state("p2", "parts", 2, `{}`), func(e *schemas.Event) { e.Version.Stage = 1 }),
		with(state("p3", "parts", 3, `{"s":"after"}`), func(e *schemas.Event) { e.Version.Facet = schemas.PartFacet("b") }),
		with(hashed, daysAgo(6)), with(hashed, daysAgo(5)), with(hashed, daysAgo(3)),
		event("crm", "c1", `{"contact":{"email":"jo@example.com"}}`), event("clinic", "c2", `{"s":"private"}`),
	}
	c := columns{"s": {Field: "json:s or json:contact.email or json:contact", Type: "String"}}
	f.send(events...)
	stop := f.run(f.declaring(bothKinds(c)))
	f.awaitEvents(len(events))
	check := func(each, latest string) {
		f.expect(shown("source, tenant, object_id, facet, deleted, s", latest+" ORDER BY object_id, tenant, facet"), "billing  deleted  true gone|"+
			"billing  hashed  false same|crm  in_c1  false -|clinic  in_c2  false -|"+
			"billing  parts  true -|billing  parts a true before|billing  parts b false after|billing  renamed  false new|"+
			"billing  tenants  false ours|billing other tenants  false theirs|billing  tie  false -|billing  unversioned  true last")
		f.expect("SELECT event_id FROM "+each+" ORDER BY event_id", "body-1|body-1|c1|c2|d1|d2|n1|n1|p1|p2|p3|r1|r2|r3|t1|t2|u1|u2")
	}
	check("each", "latest")
	stop()

	// Tables that are filled afterwards are the same, and those that left the config stay.
	f.run(f.declaring(declared.Section{"each2": {Row: "event", Columns: c}, "latest2": {Row: "object", Columns: c}}))
	f.await("SELECT count() FROM declared_fills FINAL WHERE done AND table_name LIKE '%2'", "2")
	check("each2", "latest2")
	f.expect("SELECT count() FROM each", "18")
}

func TestAValueFitsItsColumnOrIsCounted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	cases := []struct{ kind, value, want string }{
		{"String", `"a\u00e9"`, "aé"}, {"String", `12345678901234567890.10`, "12345678901234567890.10"}, {"String", `{}`, "misfit"},
		{"Int64", `"-9223372036854775808"`, "-9223372036854775808"}, {"Int64", `1.2e1`, "12"}, {"Int64", `1.5`, "misfit"}, {"Int64", `1e999999999`, "misfit"},
		{"Int8", `128`, "misfit"}, {"Int32", `""`, "-"}, {"UInt64", `18446744073709551615`, "18446744073709551615"}, {"UInt16", `-1`, "misfit"},
		{"Float64", `"2.5"`, "2.5"}, {"Float32", `1e300`, "misfit"}, {"Bool", `"true"`, "true"}, {"Nullable(Bool)", `0`, "false"}, {"Bool", `2`, "misfit"},
		{"Decimal(18, 2)", `"199.990"`, "199.99"}, {"Decimal(18,2)", `0.001`, "misfit"}, {"Decimal(4, 2)", `100`, "misfit"},
		{"Decimal(38, 9)", `-12345678901234567890123456789.123456789`, "-12345678901234567890123456789.123456789"}, {"Decimal(9, 0)", `1e3`, "1000"},
		{"DateTime", `1700000000`, "2023-11-14 22:13:20"}, {"DateTime64(3)", `"2023-11-14T17:13:20.5-05:00"`, "2023-11-14 22:13:20.500"},
		{"DateTime64(9, 'UTC')", `1700000000000000001`, "2023-11-14 22:13:20.000000001"}, {"DateTime", `"0001-01-01T00:00:00Z"`, "misfit"},
		{"DateTime", `0`, "1970-01-01 00:00:00"}, {"DateTime", `"1950-06-01T12:00:00Z"`, "1950-06-01 12:00:00"},
		{"Date", `"1950-06-01"`, "1950-06-01"}, {"Date", `"Tue, 14 Nov 2023 22:13:20 -0500"`, "2023-11-15"}, {"Date", `"soon"`, "misfit"},
		{"JSON", `{"a":[1]}`, `{"a":[1]}`}, {"JSON", `null`, "-"}, {"Array(String)", `["a",null,1]`, "['a',NULL,'1']"}, {"Array(String)", `"a"`, "['a']"},
		{"Array(Int64)", `[1,"x"]`, "misfit [1,NULL]"}, {"Array(Int64)", `null`, "[]"}, {"Array(Decimal(9, 2))", `["1.5",null]`, "[1.5,NULL]"},
		{"Array(DateTime)", `[0,null]`, "['1970-01-01 00:00:00',NULL]"}, {"Array(JSON)", `[{},[]]`, "['{}','[]']"},
		{"Array(Bool)", `[true,null]`, "[true,NULL]"}, {"Array(Date)", `["2020-01-01",null]`, "['2020-01-01',NULL]"}, {"Array(Float32)", `[null,1]`, "[NULL,1]"},
	}
	// Names that SQL or the storage also use, and a path that needs quoting.
	const oddKey = `it's; {a:b} ? $1 @x`
	c := columns{"select": {Field: `form:` + oddKey, Type: "String"}, "version": {Field: "header:User-Agent", Type: "String"}, "r": {Field: "json:r", Type: "JSON"}}
	payload := map[string]json.RawMessage{}
	for i, one := range cases {
		name := fmt.Sprint("c", i)
		c[name], payload[name] = declared.ColumnConfig{Field: "json:" + name, Type: one.kind}, json.RawMessage(one.value)
	}
	body, err := json.Marshal(payload)
	f.ok(err)
	f.send(state("1", "json", 1, string(body)), state("2", "form", 1, "it%27s%3B+%7Ba%3Ab%7D+%3F+%241+%40x=hi"), state("3", "deep", 1, `{"r":`+strings.Repeat("[", 100_000)))
	s := f.declaring(declared.Section{"table": {Row: "event", Columns: c}, "order": {Row: "object", Columns: c}})
	f.run(s)
	f.awaitEvents(3)
	var list, want []string
	for i, one := range cases {
		list = append(list, fmt.Sprintf("trim(if(has(misfits, 'c%d'), 'misfit ' || ifNull(toString(c%[1]d), ''), ifNull(toString(c%[1]d), '-')))", i))
		want = append(want, one.want)
	}
	for _, table := range []string{"`table`", "`order`"} {
		f.expect("SELECT "+strings.Join(list, ", ")+" FROM "+table+" WHERE object_id = 'json'", strings.Join(want, " "))
		f.expect(shown("`select`, version, misfits", table+" WHERE object_id != 'json' ORDER BY event_id"), "hi test []|- test ['r']")
	}
	if counted := testutil.ToFloat64(s.declaredMetrics.misfits.WithLabelValues("table", "c2")); counted < 1 {
		t.Errorf("%v misfits were counted", counted)
	}
}

func TestDeclaredTablesGetReplicatedEngines(t *testing.T) {
	t.Parallel()
	db := open(t, configFor(harness.ClickHouse(t)))
	section := bothKinds(jsonColumns(map[string]string{"n": "Int64"}))
	maps.Copy(section, declared.Section{"orders": {Preset: "shopify.orders"}})
	for _, table := range section.Tables() {
		statements := table.Schema(layoutFor("Atomic", "{cluster}"), nil).Script()[1:]
		if !strings.Contains(statements[0], "ENGINE = ReplicatedReplacingMergeTree") {
			t.Error(statements[0])
		}
		for _, statement := range statements {
			if err := db.Exec(t.Context(), "SELECT formatQuery(?)", statement); err != nil || !strings.Contains(statement, "ON CLUSTER") {
				t.Errorf("%s: %v", statement, err)
			}
		}
	}
}
