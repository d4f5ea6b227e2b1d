package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
)

// Every value that must not be shown has this in it.
const planted = "planted"

// quoteEverything answers as a careless handler does, or with the bare payload in place of an HTTP answer.
func quoteEverything(w http.ResponseWriter, call harness.Call) {
	if strings.Contains(string(call.Body), "evt_malformed") {
		connection, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprintf(connection, "%s\r\n\r\n", call.Body)
		connection.Close()
		return
	}
	var event struct {
		Data struct{ Object struct{ Email string } }
	}
	_ = json.Unmarshal(call.Body, &event)
	w.WriteHeader(http.StatusUnauthorized)
	fmt.Fprintf(w, "webhook secret is not configured\nno account for %s\n%v\n%s\n", event.Data.Object.Email, call.Header, call.Body)
	// One of these lies across each place at which an answer is cut short.
	fmt.Fprint(w, strings.Repeat(event.Data.Object.Email+" ", 500))
}

func TestPlantedValuesAppearInNoTablePageExportOutputOrLog(t *testing.T) {
	t.Parallel()
	careless := harness.NewRecorder(t, quoteEverything)
	const handler = `http: {url: %q, headers: {Authorization: "Bearer planted-bearer-token"}}`
	d := newConsoleFixture(t,
		fmt.Sprintf(`dying: {sources: [billing, clinic], on_stale: deliver, retry: {attempts: 1, outage_grace: 0s}, `+handler+`}`, careless.URL),
		fmt.Sprintf(`patient: {sources: [billing], on_stale: deliver, retry: {initial: 1h, max: 1h}, `+handler+`}`, careless.URL),
		fmt.Sprintf(`filtering: {sources: [clinic], on_stale: deliver, filter: "timestamp(event.payload.data.object.born) > timestamp(0)", `+handler+`}`, careless.URL))
	d.editConfig(strings.NewReplacer(
		"clickhouse: {", "clickhouse: {sources: {billing: {redact: [email, born]}, clinic: {payload: false}}, ",
		"sources:\n", "sources:\n  clinic: {provider: stripe, secrets: [\"${SOURCE_SECRET}\"]}\n",
	).Replace)
	d.start()

	hidden := []string{planted}
	for id, source := range map[string]string{"evt_prose": "billing", "evt_malformed": "billing", "evt_withheld": "clinic"} {
		body := fmt.Sprintf(`{"id":%q,"object":"event","type":"customer.updated","created":1700000000,"data":{"object":`+
			`{"id":"cus_%[1]s","object":"customer","email":"planted@example.com","born":"planted-1980","client_secret":"planted-key"}}}`, id)
		header := signedByStripe(body, sourceSecret, time.Now())
		_, signature, _ := strings.Cut(header.Get("Stripe-Signature"), "v1=")
		hidden = append(hidden, signature)
		if status := d.post(source+"?token=planted-in-query", body, header); status != http.StatusOK {
			t.Fatalf("%s got %d", id, status)
		}
	}
	awaitRows(t, d.Folder, "SELECT (SELECT count() FROM events), (SELECT count() FROM dead_letters), (SELECT uniq(processor, event_id) FROM attempts WHERE error != '')", "3 4 6")
	d.await("/api/dead-letters", "count", "4")

	search := func(place, text string) string {
		for _, value := range hidden {
			if at := strings.Index(text, value); at >= 0 {
				t.Errorf("%s shows %s", place, text[max(at-100, 0):min(at+100, len(text))])
			}
		}
		return text
	}
	keepsTheError := func(place, text string) {
		if !strings.Contains(search(place, text), "webhook secret is not configured") {
			t.Errorf("%s has lost the error: %s", place, text)
		}
	}
	for table := range strings.FieldsSeq(d.Run("sql", "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'", "--format", "TSV")) {
		search(table, d.Run("sql", "SELECT * FROM "+table, "--format", "TSV"))
	}
	keepsTheError("attempts", d.Run("sql", "SELECT response FROM attempts", "--format", "TSV"))
	get := func(path string) string {
		status, answer := d.call(viewerToken, http.MethodGet, path, "")
		if status != http.StatusOK {
			t.Errorf("%s gave %d: %s", path, status, answer)
		}
		return answer
	}
	for _, path := range []string{"event?id=evt_prose", "dead-letters", "dead-letters.csv", "waiting"} {
		keepsTheError(path, get("/api/"+path))
	}
	for _, path := range []string{"event?id=evt_malformed", "event?id=evt_withheld", "events", "events.csv", "overview", "status", "changes", "quarantine"} {
		search(path, get("/api/"+path))
	}
	for _, command := range []string{"dlq list --json", "waiting list --json", "events show evt_prose --json", "dlq show --all", "dlq show --all --json"} {
		keepsTheError(command, d.Run(strings.Fields(command)...))
	}
	search("status", d.Run("status", "--json"))
	search("a capture", d.Run("loadtest", "capture", "-", "--keep-text"))
	tail := d.Start("events", "tail", "--since", "1h", "--json")
	harness.Eventually(t, "tail to show each failure", func() bool { return strings.Count(tail.Output(), `"error":`) >= 6 })
	search("tail", tail.Output())
	search("the log", d.server.Output())
}
