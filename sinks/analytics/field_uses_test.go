package analytics

import (
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/setting"
)

func TestWhatUsesAFieldIsKnownWithNoSecret(t *testing.T) {
	file, err := setting.Parse("hookline.yaml", []byte(`
sources:
  billing: {provider: stripe, secrets: ["${UNSET}"]}
clickhouse:
  tables:
    paid: {types: [paid], row: event, columns: {seats: {field: "json:plan.seats", type: Int64}}}
processors:
  crm:
    types: [paid]
    filter: event.payload.note.startsWith("a") && has(event.payload.?plan.name)
    http:
      url: "${UNSET}/{{ event.payload['plan'].seats }}"
      body: {skus: ["{{ event.payload.lines[0].sku }}", "{{ event.payload.taxes.map(t, t.rate) }}"]}
  other:
    sources: [code]
    filter: event.payload.plan.seats > 1
`))
	harness.Must(t, err)
	uses, err := ReadFieldUses(file)
	harness.Must(t, err)
	for field, want := range map[string]string{
		"plan":         "clickhouse.tables.paid.columns.seats processors.crm.filter processors.crm.http.url",
		"plan.seats":   "clickhouse.tables.paid.columns.seats processors.crm.http.url",
		"note":         "processors.crm.filter",
		"lines.*.sku":  "processors.crm.http.body.skus.0",
		"taxes.*.rate": "processors.crm.http.body.skus.1",
		"lines.*.size": "",
	} {
		if got := strings.Join(uses.Of("billing", []string{"paid"}, field), " "); got != want {
			t.Errorf("%s is used by %q", field, got)
		}
	}
	if got := uses.Of("billing", []string{"refunded"}, "plan"); len(got) > 0 {
		t.Errorf("another type's field is used by %q", got)
	}
}
