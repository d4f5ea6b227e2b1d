//go:build full

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

// customerEvent is about the customer itself, so the object's ID is a value too.
func customerEvent(id, customer, more string) string {
	return fmt.Sprintf(`{"id":%q,"object":"event","type":"customer.updated","created":1700000000,"data":{"object":{"id":%q,"object":"customer",%s}}}`, id, customer, more)
}

func (d *consoleFixture) mustPost(source, body, secret string, want int) {
	d.t.Helper()
	if status := d.post(source, body, signedByStripe(body, secret, time.Now())); status != want {
		d.t.Fatalf("%s got %d", body, status)
	}
}

func eventsCalled(handler *harness.Recorder) string {
	var ids []string
	for _, call := range handler.Calls() {
		ids = append(ids, gjson.GetBytes(call.Body, "id").String())
	}
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), " ")
}

// everything returns all that tables, the API, exports, commands, a capture and the log show, by place.
func (d *consoleFixture) everything(events ...string) map[string]string {
	shown := map[string]string{"the log": d.server.Output()}
	for table := range strings.FieldsSeq(d.Run("sql", "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'", "--format", "TSV")) {
		shown[table] = d.Run("sql", "SELECT * FROM `"+table+"`", "--format", "TSV")
	}
	paths := []string{"dead-letters?status=any", "dead-letters.csv?status=any", "waiting", "events", "events.csv", "overview", "status", "changes", "quarantine", "erasures"}
	for _, id := range events {
		paths = append(paths, "event?id="+id)
	}
	for _, path := range paths {
		status, answer := d.call(adminToken, http.MethodGet, "/api/"+path, "")
		if status != http.StatusOK {
			d.t.Errorf("%s gave %d: %s", path, status, answer)
		}
		shown[path] = answer
	}
	for _, command := range []string{"dlq show --all --status any", "waiting list --json", "erase --list --json", "loadtest capture - --keep-text"} {
		shown[command] = d.Run(strings.Fields(command)...)
	}
	return shown
}

func wantNothingPlanted(t *testing.T, when string, shown map[string]string) {
	t.Helper()
	for place, text := range shown {
		if at := strings.Index(strings.ToLower(text), planted); at >= 0 {
			t.Errorf("%s, %s shows %s", when, place, text[max(at-100, 0):min(at+100, len(text))])
		}
	}
}

func TestErasedEventsAppearNowhereAndNothingBringsThemBack(t *testing.T) {
	t.Parallel()
	careless, late := harness.NewRecorder(t, quoteEverything), harness.NewRecorder(t, func(http.ResponseWriter, harness.Call) {})
	d := newConsoleFixture(t,
		fmt.Sprintf(`dying: {sources: [billing, clinic], on_stale: deliver, retry: {attempts: 1, outage_grace: 0s}, http: {url: %q}}`, careless.URL),
		fmt.Sprintf(`patient: {sources: [billing], on_stale: deliver, retry: {initial: 1h, max: 1h}, http: {url: %q}}`, careless.URL))
	d.editConfig(strings.NewReplacer(
		"clickhouse: {", "clickhouse: {sources: {billing: {redact: [phone]}, clinic: {payload: false}}, ",
		"sources:\n", "sources:\n  clinic: {provider: stripe, secrets: [\"${SOURCE_SECRET}\"]}\n",
	).Replace)
	d.start()
	first := customerEvent("evt_object", "cus_planted", `"name":"planted name"`)
	d.mustPost("billing", first, sourceSecret, http.StatusOK)
	d.mustPost("billing", customerEvent("evt_redacted", "cus_1", `"phone":"+14155550123","name":"planted name"`), sourceSecret, http.StatusOK)
	d.mustPost("clinic", customerEvent("evt_withheld", "cus_2", `"email":"Planted\u0040Example.com"`), sourceSecret, http.StatusOK)
	d.mustPost("billing?from=planted%40example.com", customerEvent("evt_query", "cus_3", `"name":"planted name"`), sourceSecret, http.StatusOK)
	d.mustPost("billing", customerEvent("evt_other", "cus_4", `"email":"other@example.com"`), sourceSecret, http.StatusOK)
	d.mustPost("billing", customerEvent("evt_refused", "cus_planted", `"name":"planted name"`), "whsec_next", http.StatusUnauthorized)
	const counts = "SELECT (SELECT (count(), uniq(event_id), uniq(object_id)) FROM events), (SELECT sum(copies) FROM events_per_minute), (SELECT count() FROM dead_letters)"
	awaitRows(t, d.Folder, counts, "(5,5,5) 5 5")
	awaitRows(t, d.Folder, "SELECT uniq(event_id) FROM attempts WHERE processor = 'patient'", "4")
	d.await("/api/quarantine", "requests", "1")
	d.await("/api/dead-letters", "count", "5")

	// Kafka has dropped one event, so that only ClickHouse has it.
	d.Run("sql", `INSERT INTO events (received_at, source, event_id, payload_kept, payload) SELECT now() - 20 * 86400, 'billing', 'evt_old', 'whole', '["cus_planted"]'`)
	values := []string{"erase", "cus_planted", "planted@example.com", "--file", filepath.Join(t.TempDir(), "values")}
	more := "(415) 555-0123\r\n"
	for i := range 1000 {
		more += fmt.Sprintf("cus_nobody%d\n", i)
	}
	if err := os.WriteFile(values[4], []byte(more), 0o600); err != nil {
		t.Fatal(err)
	}
	preview := d.Run(append(values, "--dry-run", "--json")...)
	found := gjson.Parse(preview)
	if got := found.Get("events.#.event_id").String(); got != `["evt_old","evt_object","evt_redacted","evt_withheld","evt_query"]` ||
		found.Get(`unfinished.#(state=="waiting")#|#`).Int() != 3 || found.Get(`unfinished.#(state=="dead")#|#`).Int() != 4 || found.Get("quarantined_requests").Int() != 1 {
		t.Fatalf("the dry run found %s", preview)
	}
	awaitRows(t, d.Folder, "SELECT count() FROM events WHERE payload_kept = 'erased'", "0")

	receipt := d.Run(append(values, "--yes", "--unfinished", "drop")...)
	t.Log(receipt)
	d.await("/api/waiting", "count", "1")
	awaitRows(t, d.Folder, "SELECT status, count() FROM dead_letters GROUP BY status ORDER BY status DESC LIMIT 1", "open 1")
	awaitRows(t, d.Folder, counts, "(6,6,6) 6 8")
	d.await("/api/quarantine", "requests", "0")
	events := []string{"evt_object", "evt_redacted", "evt_withheld", "evt_query", "evt_other"}
	shown := d.everything(events...)
	delete(shown, "the log") // it has lines from before
	shown["the preview"], shown["the receipt"] = preview, receipt
	wantNothingPlanted(t, "after the erasure", shown)
	if !strings.Contains(shown["event?id=evt_other"], "other@example.com") || !strings.Contains(shown["event?id=evt_object"], `"kept":"erased"`) {
		t.Errorf("the events are %s and %s", shown["event?id=evt_other"], shown["event?id=evt_object"])
	}

	// Every way back: replays, a new processor, a new secret, the provider, and an empty ClickHouse.
	d.server.Kill()
	for table := range strings.FieldsSeq(d.Run("sql", "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree' AND name != 'schema_migrations'", "--format", "TSV")) {
		d.Run("sql", "DROP TABLE `"+table+"`")
	}
	d.Run("sql", "DROP TABLE schema_migrations")
	d.editConfig(strings.NewReplacer(
		"processors:\n", fmt.Sprintf("processors:\n  late: {sources: [billing, clinic], start: earliest, on_stale: deliver, http: {url: %q}}\n", late.URL),
		`"${SOURCE_SECRET}"`, `"${SOURCE_SECRET}", whsec_next`,
	).Replace)
	d.start()
	d.mustPost("billing", first, sourceSecret, http.StatusOK)
	harness.Eventually(t, "the new processor to finish what it has read", func() bool {
		plan, _ := d.Try("replay", "--processor", "late", "--since", "1h", "--dry-run")
		return strings.Contains(plan, "evt_other")
	})
	d.Run("replay", "--processor", "late", "--since", "1h", "--yes")
	d.Run("dlq", "replay", "--all", "--status", "any", "--yes")
	d.mustPost("billing", customerEvent("evt_last", "cus_4", `"email":"other@example.com"`), sourceSecret, http.StatusOK)
	awaitRows(t, d.Folder, "SELECT uniq(event_id), countIf(payload_kept = 'erased'), countIf(origin = 'replay') FROM events", "6 5 2")
	harness.Eventually(t, "the new processor to get the others", func() bool { return eventsCalled(late) == "evt_last evt_other" })
	awaitRows(t, d.Folder, "SELECT uniq(event_id) FROM attempts WHERE processor = 'patient'", "4")
	shown = d.everything(events...)
	tail := d.Start("events", "tail", "--since", "1h", "--json")
	listened := harness.NewRecorder(t, func(http.ResponseWriter, harness.Call) {})
	d.Env = append(d.Env, "HOOKLINE_TOKEN="+adminToken)
	d.Start("listen", "--console", d.admin, "--to", listened.URL, "--since", "1h")
	harness.Eventually(t, "tail and listen to catch up", func() bool {
		return strings.Contains(tail.Output(), "evt_last") && strings.Contains(tail.Output(), `"dying"`) && eventsCalled(listened) == "evt_last evt_other"
	})
	shown["tail"] = tail.Output()
	wantNothingPlanted(t, "after every way back", shown)
	if got := eventsCalled(late); got != "evt_last evt_other" {
		t.Errorf("the new processor got %s", got)
	}
}

func TestUnfinishedWorkIsFinishedUnlessTheOperatorDropsIt(t *testing.T) {
	t.Parallel()
	var fixed atomic.Bool
	handler := harness.NewRecorder(t, func(w http.ResponseWriter, call harness.Call) {
		if !fixed.Load() {
			quoteEverything(w, call)
		}
	})
	d := newConsoleFixture(t, fmt.Sprintf(`patient: {sources: [billing], on_stale: deliver, retry: {initial: 1h, max: 1h}, http: {url: %q}}`, handler.URL)).start()
	erase := func(token string, choice map[string]any) (int, gjson.Result) {
		body, _ := json.Marshal(choice)
		status, answer := d.call(token, http.MethodPost, "/api/erasures", string(body))
		wantNothingPlanted(t, "in the API", map[string]string{"the answer": answer})
		return status, gjson.Parse(answer)
	}
	d.mustPost("billing", customerEvent("evt_waiting", "cus_planted1", `"email":"planted@example.com"`), sourceSecret, http.StatusOK)
	d.await("/api/waiting", "count", "1")
	d.Run("pause", "patient")
	harness.Eventually(t, "the pause", func() bool { return strings.Contains(d.server.Output(), "pause changed") })
	d.mustPost("billing", customerEvent("evt_unread", "cus_planted2", `"email":"planted@example.com"`), sourceSecret, http.StatusOK)
	d.mustPost("billing", customerEvent("evt_dropped", "cus_planted3", `"a":1`), sourceSecret, http.StatusOK)

	finish := map[string]any{"values": []string{"cus_planted1", "cus_planted2"}}
	if status, _ := erase(viewerToken, finish); status != http.StatusForbidden {
		t.Errorf("a read-only token got %d", status)
	}
	for _, bad := range []map[string]any{{"values": []string{"cus_planted1", "1"}}, {"value": "cus_planted1"}, {}} {
		if status, _ := erase(adminToken, bad); status != http.StatusUnprocessableEntity {
			t.Errorf("%v got %d", bad, status)
		}
	}
	_, answer := erase(onCallToken, finish)
	if got := answer.Get(`receipt.[status,by,events,unfinished.#(processor=="patient")#.state]`).Raw; got != `["pending","on-call",2,["waiting","unread"]]` {
		t.Errorf("the receipt is %s", answer.Raw)
	}
	erase(adminToken, map[string]any{"values": []string{"cus_planted3"}, "unfinished": "drop"})
	wantNothingPlanted(t, "while the work waits", map[string]string{"waiting": d.Run("waiting", "list", "--json")})

	fixed.Store(true)
	d.Run("resume", "patient")
	d.Run("waiting", "retry", "--all", "--yes")
	awaitRows(t, d.Folder, "SELECT countIf(outcome = 'succeeded'), countIf(outcome = 'dead') FROM attempts WHERE processor = 'patient'", "2 1")
	if got := eventsCalled(handler); got != "evt_unread evt_waiting" {
		t.Errorf("the handler got %s", got)
	}
	d.mustPost("billing", customerEvent("evt_other", "cus_4", `"a":1`), sourceSecret, http.StatusOK) // for the capture to have an event
	wantNothingPlanted(t, "once the work is done", d.everything("evt_waiting", "evt_unread", "evt_dropped"))

	_, again := erase(adminToken, map[string]any{"confirm": answer.Get("receipt.id").String()})
	if got := again.Get("receipt.[status,by,events,unfinished_count]").Raw; got != `["pending","on-call",2,0]` || !again.Get("receipt.confirm_after").Time().After(time.Now().Add(14*24*time.Hour)) {
		t.Errorf("the second receipt is %s", again.Raw)
	}
}

func TestAnOperatorErasesACustomerInTheBrowser(t *testing.T) {
	d := newConsoleFixture(t).start()
	d.receive("evt_dead", "invoice.paid", "in_1", "planted@example.com")
	awaitRows(t, d.Folder, "SELECT count() FROM events", "1")
	b := newBrowser(t)
	b.signIn(d, onCallToken)
	b.shows("Erasures")
	b.click("nav a", "Erasures", 1)
	b.shows("Nothing has been erased")
	b.click("header button", "Erase…", 1)
	b.shows("one a line")
	b.eval(`document.querySelector('dialog textarea').value = 'Planted@example.com\n'`)
	b.click("dialog button", "Search", 1)
	b.shows("Erase 1 event?", "evt_dead", "Unfinished work")
	b.click("dialog button", "Erase", 1)
	b.shows("Erased, and not confirmed yet", "Copies in Kafka", "by on-call")
	wantNothingPlanted(t, "on the receipt", map[string]string{"the page": b.eval("location.href + document.body.innerText")})
	b.eval(`location.hash = '#/event?id=evt_dead'`)
	b.shows("It was erased.")
}
