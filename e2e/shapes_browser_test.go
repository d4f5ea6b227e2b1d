//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

func TestAChangeOfShapeLeadsFromItsAlertToItsEventInChromium(t *testing.T) {
	notices := harness.NewRecorder(t, nil)
	d := newConsoleFixture(t, `big: {types: ["charge.*"], filter: "has(event.payload.data.object.amount)", on_stale: deliver, kafka: {topic: big-charges}}`)
	d.editConfig(func(text string) string {
		const table = `tables: {charges: {row: event, columns: {amount: {field: "json:data.object.amount", type: Int64}}}}, `
		text = strings.Replace(text, "clickhouse: {", "clickhouse: {"+table, 1)
		return text + fmt.Sprintf("alerts: {every: 1s, console_url: 'https://example.com', notify: [{rules: [shape_changed], webhook: {url: %q}}]}\n", notices.URL)
	})
	d.start("ingress", "sink", "alerts", "console")
	for i := range 75 {
		version, fields := "2025-01-01", `"amount":5,"paid":true`
		if i >= 60 {
			version, fields = "2026-01-01", `"paid":"yes"`
		}
		body := fmt.Sprintf(`{"id":"evt_%d","object":"event","api_version":%q,"type":"charge.updated","created":1700000000,
			"data":{"object":{"id":"ch_1","object":"charge",%s,"metadata":{"%s":"x"}}}}`, i, version, fields, private)
		if status := d.post("billing", body, signedByStripe(body, sourceSecret, time.Now())); status != http.StatusOK {
			t.Fatalf("event %d got %d", i, status)
		}
	}
	const gone = `source billing: data.object.amount is gone in charge.updated, starting with event "evt_60": ` +
		"it is used by clickhouse.tables.charges.columns.amount, processors.big.filter"
	var link string
	harness.Eventually(t, "a notice for each change", func() bool {
		for _, call := range notices.Calls() {
			if gjson.GetBytes(call.Body, "summary").Str == gone {
				link = gjson.GetBytes(call.Body, "url").Str
			}
		}
		return link != "" && len(notices.Calls()) == 3
	})
	d.await("/api/shapes/changes?source=billing&type=charge.updated", "changes.#.[kind,event_id]",
		`[["version_changed","evt_60"],["field_gone","evt_60"],["type_changed","evt_60"]]`)
	d.await("/api/shapes?field=paid", "fields.#.[json_type,event_id]", `[["boolean","evt_0"],["string","evt_60"]]`)
	listed := d.Run("shapes", "changes") + d.Run("shapes", "list", "--source", "billing")
	if !strings.Contains(listed, "processors.big.filter") || !strings.Contains(listed, "data.object.metadata") || strings.Contains(listed, private) {
		t.Errorf("the commands list:\n%s", listed)
	}

	b := newBrowser(t)
	b.signIn(d, onCallToken)
	b.shows("on-call")
	b.eval(fmt.Sprintf("location.hash = %q", strings.TrimPrefix(link, "https://example.com/")))
	b.shows("data.object.amount is gone", "data.object.paid changed from boolean to string", "from 2025-01-01 to 2026-01-01", "clickhouse.tables.charges.columns.amount")
	b.click("tbody tr:first-child a", "charge.updated", 1)
	b.shows("data.object.metadata", "boolean", "evt_0")
	b.click(".tabs a", "Changes", 1)
	b.shows("data.object.amount is gone")
	b.click("tbody tr:first-child a", "evt_60", 1)
	b.shows("Payload", "ch_1")
	b.eval("location.hash = '#/shapes?source=code'")
	b.shows("Nothing matches")
}
