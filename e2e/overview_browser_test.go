//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/harness/fakeapi"
)

// has waits until an expression in the page has a value.
func (b *browser) has(expression, want string) {
	b.t.Helper()
	last := ""
	harness.Eventually(b.t, expression+" to be "+want, func() bool {
		got := b.eval(expression)
		if got != last && got != want {
			b.t.Logf("so far: %.300s", got)
		}
		last = got
		return got == want
	})
}

// cardRows is an expression for the first cells of each row of a card's table.
func cardRows(title string, cells int) string {
	return fmt.Sprintf(`[...[...document.querySelectorAll('section')].find(card => card.querySelector('h2')?.innerText === %q).querySelectorAll('tbody tr')]
		.map(row => [...row.cells].slice(0, %d).map(cell => cell.innerText.split('\n')[0]).join(' ')).join('|')`, title, cells)
}

func TestTheOverviewsNumbersAreTrue(t *testing.T) {
	d := newConsoleFixture(t, `picky: {sources: [billing], on_stale: deliver, types: [invoice.*], filter: 'event.payload.data.object.note == "mine"', kafka: {topic: picky}}`)
	d.editConfig(func(text string) string {
		text = strings.Replace(text, "kafka: {topic: picky}", fmt.Sprintf("http: {url: %q}", d.handler.URL), 1)
		return strings.Replace(text, "code: {provider: github,", "code: {renamed_from: github, provider: github,", 1)
	})
	d.start()
	b := newBrowser(t)
	b.signIn(d, onCallToken)
	for range 10 {
		d.post("biling", "{}", http.Header{})
	}
	b.shows("Requests arrive, but at the wrong path", "10 requests went to")

	d.act("/api/processors/picky/pause", "{}", 1)
	d.await("/api/status", "processors.1.state", `"paused"`)
	for i := range 12 {
		d.receive(fmt.Sprint("evt_", i), fmt.Sprint("invoice.kind_", i), fmt.Sprint("in_", i), "")
	}
	d.Run("sql", `INSERT INTO deliveries (received_at, source, outcome, reason, count)
		SELECT now(), ['github', 'code', 'removed'][number + 1], 'rejected', 'bad_signature', [300, 80, 8][number + 1] FROM numbers(3)`)
	b.has(cardRows("Deliveries by source", 2), "billing 12|code 380|mail 0|removed 8")
	b.has("document.querySelector('.metric strong').innerText", "400")
	b.has("document.querySelectorAll('.metric')[1].querySelector('strong.bad').innerText", "97%")
	b.shows("of deliveries", "0% of calls", "Not counted: 10 requests", "2 more rows", "billing → app")

	// The pause has long taken effect, so all that follows stays unread.
	before := gjson.Get(d.await("/api/status", "processors.1.unread_exact", "true"), "processors.1.lag_events").Int()
	for i, note := range []string{"mine", "", "mine", "", ""} {
		d.receive(fmt.Sprint("evt_late_", i), "invoice.created", fmt.Sprint("in_late_", i), note)
	}
	d.await("/api/status", "processors.1.[lag_events,unread]", fmt.Sprintf("[%d,2]", before+5))
	b.has(cardRows("Processors", 4), "app running 1 0|picky paused 1 2")

	for name, span := range map[string]time.Duration{"6h": 6 * time.Hour, "24h": 24 * time.Hour} {
		overview := gjson.Parse(d.await("/api/overview?range="+name, "traffic.total.deliveries", "405"))
		if covered := overview.Get("until").Time().Sub(overview.Get("since").Time()); covered < span || covered > span+5*time.Minute {
			t.Errorf("%s covers %s", name, covered)
		}
	}
}

func TestAnAlertStaysTrueAndLeadsToItsCalls(t *testing.T) {
	d := newConsoleFixture(t)
	d.editConfig(func(text string) string {
		return text + "\nalerts: {every: 200ms, custom: {missed_deadline: {sql: \"SELECT 'mail' AS source\"}}}\n"
	})
	d.start()
	fail := func(eventType string, events int) {
		d.Run("sql", fmt.Sprintf(`INSERT INTO attempts (at, processor, source, event_type, event_id, outcome)
			SELECT now(), 'app', 'billing', '%s', concat('evt_%[1]s_', number), 'failed' FROM numbers(%d)`, eventType, events))
	}
	succeed := func(eventType string) {
		d.Run("sql", fmt.Sprintf(`INSERT INTO attempts (at, processor, source, event_type, event_id, outcome, attempt)
			SELECT now(), 'app', 'billing', '%s', concat('evt_ok_', number), 'succeeded', 1 FROM numbers(1000)`, eventType))
	}
	fail("invoice.paid", 6)
	b := newBrowser(t)
	b.signIn(d, viewerToken)
	b.shows(`6 of 6 "invoice.paid" events`)
	b.has("[...document.querySelectorAll('.alerts a')].find(a => a.innerText.includes('missed_deadline')).hash", "#/events?source=mail")
	fail("refund", 7)
	succeed("invoice.paid")
	b.has("/failed on (.*) in 10m/.exec(document.querySelector('.alerts').innerText)[1]", `7 of 7 "refund" events (100%)`)
	b.click(".alerts a", "processor_failures", 1)
	b.has("[...document.querySelectorAll('tbody tr')].map(row => row.innerText.includes('evt_refund_'))", strings.Repeat("true,", 6)+"true")
	awaitRows(t, d.Folder, "SELECT count() FROM changes WHERE kind = 'alert_firing' AND detail LIKE 'processor_failures%'", "1")
}

func TestTheChartsOfStatusOutliveTheirConsoles(t *testing.T) {
	d := newConsoleFixture(t)
	d.serve("ingress", "processors", "sink")
	d.receive("evt_a", "invoice.paid", "in_a", "")
	d.receive("evt_b", "invoice.paid", "in_b", "")
	awaitRows(t, d.Folder, "SELECT count() FROM dead_letters", "2")
	var replicas []*harness.Running
	for range 2 {
		replicas = append(replicas, d.start("console").server)
		d.await("/api/status", "now.open_dead_letters", "2")
	}
	d.act("/api/dead-letters/discard", `{"ids": ["evt_a", "evt_b"]}`, 2)
	for _, replica := range replicas {
		harness.Must(t, replica.Stop())
	}

	d.start("console")
	b := newBrowser(t)
	b.signIn(d, viewerToken)
	b.shows("nothing to replay")
	// The axis ends at 2, and the line reaches it.
	const chart = "document.querySelectorAll('.metric')[4]"
	b.has(chart+".querySelector('.axis.y span').innerText", "2")
	b.has("/[ V]0\\.00/.test("+chart+".querySelector('.line').getAttribute('d'))", "true")
}

func TestReconcilesShowsWhatRunsAndWhatWill(t *testing.T) {
	d := newConsoleFixture(t)
	stripe := fakeapi.NewStripe(t, fakeapi.StripeEndpoint{URL: "https://hooks.example.com/webhooks/billing", Types: []string{"*"}})
	const schedule = " reconcile: {},"
	d.editConfig(func(text string) string {
		return strings.Replace(text, "{provider: stripe,", fmt.Sprintf("{provider: stripe, api: {key: %q, url: %q},%s", fakeapi.Key, stripe.URL, schedule), 1)
	})
	d.start()
	b := newBrowser(t)
	b.signIn(d, viewerToken)
	b.click("nav a", "Reconciles", 1)
	d.await("/api/reconciles", "[cursors.billing.ran_at]|#", "1")
	b.shows("No runs yet", "first run follows its first webhook")
	b.has(cardRows("Sources", 3), "billing not yet not yet")

	answer := make(chan struct{})
	letAnswer := sync.OnceFunc(func() { close(answer) })
	defer letAnswer()
	stripe.Fail(func(http.ResponseWriter, *http.Request) bool {
		<-answer
		return false
	})
	d.Start("reconcile", "billing", "--since", "1h")
	b.shows("A run is under way", "running")
	letAnswer()
	d.await("/api/reconciles", "[runs.#,sources.0.running]", "[1,[]]")

	d.editConfig(func(text string) string { return strings.Replace(text, schedule, "", 1) })
	d.await("/api/reconciles", "sources.0.[scheduled,due]", "[false]")
	b.do(chromedp.Reload())
	b.shows("not scheduled", "succeeded")
	b.has("document.querySelectorAll('tbody tr')[0].cells[2].querySelectorAll('time').length", "1")
}
