package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

// editConfig changes the pipeline's config file.
func (p *pipeline) editConfig(edit func(string) string) {
	text, err := os.ReadFile(filepath.Join(p.Dir, "hookline.yaml"))
	if err != nil {
		p.t.Fatal(err)
	}
	p.Write("hookline.yaml", edit(string(text)))
}

func TestAShippedBugIsOneAlertAndOneBadPayloadIsNone(t *testing.T) {
	t.Parallel()
	var shipped atomic.Bool
	p := newPipeline(t, harness.Kafka(t), func(w http.ResponseWriter, call harness.Call) {
		if call.EventID == "bad" || shipped.Load() && strings.HasPrefix(call.EventID, "bug") {
			http.Error(w, "nil pointer", http.StatusInternalServerError)
		}
	})
	pager := harness.NewRecorder(t, nil)
	p.editConfig(func(text string) string {
		// The custom rule runs after the others, so its notice shows that they have seen the dead letter.
		return text + fmt.Sprintf(`alerts:
  every: 200ms
  notify: [{webhook: {url: %q}}]
  rules: {processor_failures: {rate: 15%%}}
  custom: {seen: {for: 1s, sql: "SELECT 1 FROM attempts WHERE event_id = 'bad' AND outcome = 'dead'"}}
`, pager.URL)
	})
	notices := func(rule string) (statuses string) {
		for _, call := range pager.Calls() {
			if notice := gjson.ParseBytes(call.Body); rule == "" || notice.Get("rule").Str == rule {
				statuses += notice.Get("status").Str + " "
			}
		}
		return statuses
	}
	healthy := func(prefix string, n int) {
		for i := range n {
			p.store(fmt.Sprint(prefix, i), fmt.Sprint("cus_", i))
		}
	}
	p.serve()
	healthy("before", 20)
	for range 30 {
		p.post("wp-login.php", "{}", http.Header{})
	}
	p.store("bad", "cus_bad")
	harness.Eventually(t, "the rules to have seen the bad payload", func() bool { return notices("seen") != "" })
	if got := notices(""); got != "firing " {
		t.Fatalf("one bad payload and a scanner made the notices %s", pager.Calls())
	}

	shipped.Store(true)
	for i := range 6 {
		p.store(fmt.Sprint("bug", i), fmt.Sprint("cus_bug", i))
		harness.Eventually(t, "the event to die", func() bool { return len(p.handler.For(fmt.Sprint("bug", i))) >= 3 })
		p.store(fmt.Sprint("between", i), "cus_1") // or the breaker would open
		p.awaitCall(fmt.Sprint("between", i))
	}
	harness.Eventually(t, "the alerts", func() bool { return notices("processor_failures") != "" && notices("dead_letters") != "" })

	shipped.Store(false)
	awaitRows(t, p.Folder, "SELECT count() FROM dead_letters", "7")
	p.Run("dlq", "discard", "bad", "--yes")
	p.Run("dlq", "replay", "--all", "--yes")
	healthy("after", 40)
	harness.Eventually(t, "the alerts to resolve", func() bool {
		return notices("processor_failures") == "firing resolved " && notices("dead_letters") == "firing resolved "
	})
	if len(pager.Calls()) != 5 {
		t.Errorf("the notices were %s", pager.Calls())
	}
	awaitRows(t, p.Folder, "SELECT kind, count() FROM changes GROUP BY kind ORDER BY kind", "alert_firing 3", "alert_resolved 2", "discard 1", "replay 1", "start 1")
}

func TestRollupsEqualRowsAfterTheSinkIsKilled(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, harness.Kafka(t), nil)
	p.serve("ingress", "processors")
	sent := 0
	for range 2 {
		sink := p.serve("sink")
		for before := sent; strings.TrimSpace(p.Run("sql", fmt.Sprintf("SELECT count() > %d FROM events", before), "--format", "TSV")) != "1"; {
			for range 5 {
				sent++
				p.store(fmt.Sprint("evt_", sent), fmt.Sprint("cus_", sent%7))
			}
		}
		sink.Kill()
	}
	p.serve("sink")
	awaitRows(t, p.Folder, `SELECT (SELECT count() FROM deliveries), (SELECT sum(deliveries) FROM deliveries_per_minute),
		(SELECT count() FROM events), (SELECT sum(copies) FROM events_per_minute),
		(SELECT count() FROM attempts), (SELECT sum(succeeded) FROM attempts_per_minute)`, strings.TrimSpace(strings.Repeat(fmt.Sprint(sent, " "), 6)))
}

func TestSecretsStayOutOfClickHouseAndChangesGetIn(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	p := newPipeline(t, harness.Kafka(t), func(w http.ResponseWriter, _ harness.Call) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	p.Write("secret", "whsec_first")
	p.editConfig(func(text string) string {
		return strings.Replace(text, "provider: stripe,", "provider: stripe, secret_files: [secret],", 1)
	})
	p.serve()
	body := `{"id": "evt_1", "type": "payment_intent.created", "data": {"object": {"id": "pi_1", "client_secret": "pi_1_secret_x"}}}`
	p.post("billing", body, signedByStripe(body, sourceSecret, time.Now()))
	if got := p.awaitCall("evt_1").Body; string(got) != body {
		t.Errorf("the handler got %s", got)
	}
	awaitRows(t, p.Folder, "SELECT payload FROM events", strings.Replace(body, "pi_1_secret_x", "[redacted]", 1))

	p.Write("secret", "whsec_second")
	down.Store(true)
	for i := range 6 {
		p.store(fmt.Sprint("evt_down", i), fmt.Sprint("cus_", i))
	}
	const changes = "SELECT kind, concat(source, processor, toString(length(config_hash))) FROM changes WHERE kind NOT LIKE 'alert%' ORDER BY kind"
	awaitRows(t, p.Folder, changes, "breaker_open app0", "secret_reload billing0", "start 12")
	down.Store(false)
	awaitRows(t, p.Folder, changes, "breaker_close app0", "breaker_open app0", "secret_reload billing0", "start 12")
}
