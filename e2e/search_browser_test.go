//go:build full

package e2e

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hookline/hookline/internal/harness"
)

func TestSearchingEventsInChromium(t *testing.T) {
	d := newConsoleFixture(t)
	const analystToken = "viewer-role-token-for-end-to-end"
	d.editConfig(func(text string) string {
		return strings.Replace(text, "tokens: {", "tokens: {analyst: {token: "+analystToken+", role: viewer}, ", 1)
	})
	d.start()
	send := func(id, eventType string, created int, object string) {
		body := fmt.Sprintf(`{"id":%q,"object":"event","type":%q,"created":%d,"data":{"object":%s}}`, id, eventType, created, object)
		if status := d.post("billing", body, signedByStripe(body, sourceSecret, time.Now())); status != http.StatusOK {
			t.Fatalf("event %s got %d", id, status)
		}
	}
	const customer = `{"id":"cus_1","object":"customer"}`
	send("evt_new", "customer.updated", 1700000100, customer)
	send("evt_new", "customer.updated", 1700000100, customer)
	send("evt_old", "customer.created", 1700000000, customer)
	send("evt_paid", "invoice.paid", 1700000200, `{"id":"in_1","object":"invoice","customer":"cus_1","client_secret":"`+clientSecret+`"}`)
	d.await("/api/events?mentions=cus_1", "events.#.[event_id,about,outcomes.0.outcome]",
		`[["evt_paid",false,"dead"],["evt_old",true,"succeeded"],["evt_new",true,"succeeded"]]`)
	b := newBrowser(t)
	b.signIn(d, onCallToken)
	b.shows("on-call")
	open := func(address string) { b.eval("location.hash = '#/" + address + "'") }
	cell := func(selector, want string) {
		t.Helper()
		harness.Eventually(t, selector+" to be "+want, func() bool { return b.eval("document.querySelector('"+selector+"').innerText") == want })
	}

	// A customer's ID finds the dead invoice, and a redacted value finds nothing.
	b.do(chromedp.KeyEvent("/" + kb.Backspace + "cus_1" + kb.Enter))
	b.shows("evt_paid", "mentions it", "about it", "dead")
	if listed := d.Run("events", "list", "cus_1"); strings.Count(listed, "about it") != 2 || !strings.Contains(listed, "mentions it") {
		t.Errorf("the command lists:\n%s", listed)
	}
	open("events?id=" + clientSecret)
	b.shows("Nothing matches")
	if status, _ := d.call(analystToken, http.MethodGet, "/api/events?mentions=cus_1", ""); status != http.StatusForbidden {
		t.Errorf("a viewer's search of payloads got %d", status)
	}

	// The object's page has the duplicate and the stale event, and counts a replay apart.
	d.act("/api/event/replay", `{"id":"evt_new","processor":"app","request_id":"1"}`, 1)
	open("object?id=cus_1&source=billing")
	b.shows("2 events, 1 duplicate, 1 replay", "ingress", "stale")
	if listed := d.Run("events", "list", "--object", "cus_1"); !strings.Contains(listed, "ingress: duplicate") || !strings.Contains(listed, "succeeded (stale)") {
		t.Errorf("the command lists:\n%s", listed)
	}

	// A run leads to what it recovered, and two tenants' events with one ID can be told apart.
	const recovered = 10_050
	const rows = ` FROM (SELECT now() - 3600 - intDiv(number, 7) AS t, concat('rec_', intDiv(number, 2)) AS e, concat('shop_', number % 2) AS shop FROM numbers(10050))`
	d.Run("sql", "INSERT INTO events (received_at, delivery_id, source, tenant, event_id, origin) SELECT t, 'run-1', 'billing', shop, e, 'reconciled'"+rows)
	d.Run("sql", "INSERT INTO attempts (at, delivery_id, source, tenant, event_id, processor, outcome) SELECT t, 'run-1', 'billing', shop, e, arrayJoin(['app', 'crm']), 'succeeded'"+rows)
	d.Run("sql", "INSERT INTO reconcile_runs (run_id, source, started_at, finished_at, recovered) SELECT 'run-1', 'billing', now() - 7200, now(), 10050")
	open("reconciles")
	b.click("td a", "10,050", 1)
	const firstEvent, lastEvent = "tbody tr:first-child .id", "tbody tr:last-child .id"
	cell(firstEvent, "rec_3")
	b.shows("shop_0", "shop_1")

	// Newer undoes Older.
	b.click("footer a", "Older", 1)
	cell(firstEvent, "rec_27")
	endOfSecond := b.eval("document.querySelector('" + lastEvent + "').innerText")
	b.click("footer a", "Older", 1)
	cell(firstEvent, "rec_51")
	b.click("footer a", "Newer", 1)
	cell(firstEvent, "rec_27")
	cell(lastEvent, endOfSecond)
	b.click("footer a", "Newer", 1)
	cell(firstEvent, "rec_3")
	cell(".card > footer", "Older")

	d.Run("sql", "INSERT INTO changes (at, kind, detail) SELECT now() - 86400 - number, 'pause', concat('change ', number, '.') FROM numbers(500)")
	open("activity")
	b.click("footer a", "Older", 1)
	b.shows("change 300.")
	b.click("footer a", "Older", 1)
	b.shows("change 499.")
	b.click("footer a", "Newer", 1)
	b.shows("change 300.")
	b.click("footer a", "Newer", 1)
	b.shows("change 100.")

	// The export has each row of the list once.
	_, file := d.call(onCallToken, http.MethodGet, "/api/events.csv?run=run-1", "")
	exported, err := csv.NewReader(strings.NewReader(file)).ReadAll()
	harness.Must(t, err)
	events := map[string]bool{}
	for _, row := range exported[1:] {
		events[row[2]+"/"+row[3]] = true
		if row[7] != "app; crm" || row[8] != "succeeded; succeeded" {
			t.Fatalf("a row is %q", row)
		}
	}
	if len(exported) != recovered+1 || len(events) != recovered {
		t.Errorf("the export has %d lines and %d events, want %d events", len(exported), len(events), recovered)
	}
}
