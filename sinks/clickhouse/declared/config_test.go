package declared

import (
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/setting"
)

func readSection(t *testing.T, text string) (Section, error) {
	file, err := setting.Parse("hookline.yaml", []byte("tables:\n  "+text+"\n"))
	if err != nil {
		t.Fatal(err)
	}
	var section Section
	if err := file.Decode("tables", &section); err != nil {
		return nil, err
	}
	return section, section.CheckSources([]string{"billing"})
}

func TestABadDeclarationIsRefusedWithItsCause(t *testing.T) {
	column := func(field, kind string) string {
		return `t: {row: event, columns: {c: {field: "` + field + `", type: "` + kind + `"}}}`
	}
	for text, want := range map[string]string{
		`events: {preset: sendgrid.events}`:                                     "tables.events: hookline uses this name",
		`source_summary: {preset: sendgrid.events}`:                             "hookline uses this name",
		`declared_t_events: {preset: sendgrid.events}`:                          "hookline uses this name",
		`"a; DROP TABLE events": {preset: sendgrid.events}`:                     "a name starts with a letter",
		`t: {preset: stripe.customer}`:                                          "choose from github.pull_requests",
		`t: {preset: stripe.charges, sources: [biling]}`:                        `no source "biling"`,
		`t: {preset: stripe.charges, types: ["a, b"]}`:                          "tables.t.types",
		`t: {columns: {c: {field: "json:a", type: String}}}`:                    "tables.t.row",
		`t: {row: object}`:                                                      "tables.t.columns",
		`t: {row: object, columns: {deleted: {field: "json:a", type: Bool}}}`:   "has a column of this name already",
		"t: {row: object, columns: {\"a`b\": {field: \"json:a\", type: Bool}}}": "a name starts with a letter",
		column("data.id", "String"):                                             "is not a field",
		column("json:a + json:b", "String"):                                     "cannot be joined",
		column("query:token", "String"):                                         "is not stored",
		column("json:a | hmac", "String"):                                       "only for handshakes",
		column("json:a", "text"):                                                "choose from String",
		column("json:a", "String) ENGINE = Log --"):                             "choose from String",
		column("json:a", "Decimal(39, 2)"):                                      "up to 38 digits",
		column("json:a", "Array(Array(Int8))"):                                  "cannot hold arrays",
		column("json:a", "DateTime64(3, 'CET')"):                                "kept in UTC",
	} {
		if _, err := readSection(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
