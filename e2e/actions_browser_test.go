//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

// newTracebackFixture has a handler that refuses an event such as evt_KeyError_1 with a long traceback, until it is fixed.
// The processor app skips stale events, and another takes only refunds.
func newTracebackFixture(t *testing.T) *consoleFixture {
	d := newConsoleFixture(t, `refunds: {sources: [billing], on_stale: deliver, types: [refund.*], kafka: {topic: refunds}}`)
	handler := harness.NewRecorder(t, func(w http.ResponseWriter, call harness.Call) {
		class := regexp.MustCompile(`[A-Z][a-z]+Error`).FindString(call.EventID)
		if class != "" && !d.fixed.Load() {
			w.Header().Set("Hookline-Retry", "never")
			frames := strings.Repeat("  File \"/srv/app/billing.py\", line 41, in handle\n    return apply(event)\n", 40)
			http.Error(w, "Traceback (most recent call last):\n"+frames+class+": "+call.EventID, http.StatusInternalServerError)
		}
	})
	d.editConfig(strings.NewReplacer(d.handler.URL, handler.URL, "    on_stale: deliver", "    on_stale: skip").Replace)
	d.handler = handler
	return d.start()
}

func (d *consoleFixture) receiveVersion(id, object string, version int) {
	d.t.Helper()
	body := fmt.Sprintf(`{"id":%q,"object":"event","type":"invoice.updated","created":%d,"data":{"object":{"id":%q,"object":"invoice"}}}`, id, 1700000000+version, object)
	if status := d.post("billing", body, signedByStripe(body, sourceSecret, time.Now())); status != http.StatusOK {
		d.t.Fatalf("event %s got %d", id, status)
	}
}

// goTo opens a page of the console, and forgets the messages of the one before.
func (b *browser) goTo(address string) {
	b.eval(fmt.Sprintf("(document.getElementById('toasts').replaceChildren(), location.hash = %q)", address))
}

func TestDeadLettersAreToldApartAndNoneIsReplayedInVain(t *testing.T) {
	d := newTracebackFixture(t)
	for i := range 10 {
		class := map[bool]string{true: "KeyError", false: "ValueError"}[i < 6]
		d.receiveVersion(fmt.Sprintf("evt_%s_%d", class, i), fmt.Sprint("in_", i), 1)
	}
	d.receiveVersion("evt_newer", "in_5", 2)
	d.await("/api/dead-letters", "groups.#.count", "[6,4]")
	d.await("/api/event?id=evt_newer", "attempts.#.outcome", `["succeeded"]`)
	b := newBrowser(t)
	b.signIn(d, onCallToken)
	b.click("nav a", "Dead letters", 1)
	b.shows("10 letters in 2 groups", "ValueError: evt_ValueError_6", "ValueError: evt_ValueError_9")

	b.click(".group:last-child > header button", "Discard", 1)
	b.click("dialog button", "Discard", 1)
	b.shows("Discarded 4 dead letters.")
	d.await("/api/dead-letters", "groups.#.count", "[6]")
	d.fixed.Store(true)
	b.goTo("#/dead-letters?status=discarded&error=ValueError_7")
	b.shows("by on-call")
	b.click("td button", "Replay", 1)
	b.shows("Replayed 1 dead letter.")
	harness.Eventually(t, "the discarded letter's replay", func() bool { return len(d.handler.For("evt_ValueError_7")) == 2 })

	// A newer version has overtaken one of the six.
	b.goTo("#/dead-letters")
	b.click(".group > header button", "Replay 6", 1)
	b.shows("Replay 5 dead letters?", "1 more will be left alone")
	b.click("dialog button", "Replay", 1)
	b.shows("Replayed 5 dead letters. Left 1 stale letter alone.", "Replay 1")
	b.click("td button", "Replay", 1)
	b.shows("Force 1 stale letter through?")
	d.await("/api/dead-letters", "groups.#.letters.#.event_id", `[["evt_KeyError_5"]]`)
	b.click("dialog button", "Force replay", 1)
	harness.Eventually(t, "the forced replay", func() bool { return len(d.handler.For("evt_KeyError_5")) == 2 })

	// So it is for a replay of the event, which the other processor is not offered.
	d.await("/api/event?id=evt_KeyError_5", "attempts.#.outcome", `["dead","succeeded"]`)
	d.refuses("/api/event/replay", `{"id":"evt_KeyError_5","processor":"app","request_id":"one"}`, "stale")
	b.goTo("#/event?id=evt_KeyError_5")
	b.click("header button", "Replay to", 1)
	b.shows("app would skip this event as stale")
	if offered := b.eval("[...document.querySelectorAll('dialog option')].map(option => option.value)"); offered != "app" {
		t.Errorf("the dialog offers %s", offered)
	}
	b.click("dialog label", "Force it through", 1)
	b.click("dialog button", "Replay", 1)
	harness.Eventually(t, "the event's forced replay", func() bool { return len(d.handler.For("evt_KeyError_5")) == 3 })
}

func TestAnEventRunsOnceThoughItWaitsOrAnAnswerIsLost(t *testing.T) {
	d := newWaitingFixture(t)
	d.await("/api/event?id=evt_other", "attempts.#", "1")
	d.refuses("/api/event/replay", `{"id":"evt_other","processor":"app","request_id":"one"}`, "has not finished")
	if _, err := d.Try("replay", "--processor", "app", "--all", "--yes"); err == nil || !strings.Contains(err.Error(), "3 events that app has yet to read or finish") {
		t.Errorf("the command gave %v", err)
	}
	b := newBrowser(t)
	b.signIn(d, onCallToken)
	b.shows("Failing routes")
	b.goTo("#/event?id=evt_other")
	b.shows("app is still retrying this event", "Next try:", "Give up")
	if got := b.eval("[document.body.innerText.includes('Replay to'), Date.parse(document.querySelector('.notice time').dateTime) > Date.now()]"); got != "false,true" {
		t.Errorf("a replay is offered, and the next try is to come: %s", got)
	}
	d.fixed.Store(true)
	b.click(".notice button", "Retry now", 1)
	b.shows("1 event succeeded", "Replay to")
	before := len(d.handler.For("evt_other"))

	// The server gets the request, and the page never gets the answer.
	b.eval(`(real => window.fetch = async (address, options) => {
		const answer = await real(address, options);
		if (options.method === 'POST') throw new TypeError('the connection was cut');
		return answer;
	})(window.fetch.bind(window))`)
	b.click("header button", "Replay to", 1)
	b.click("dialog button", "Replay", 1)
	b.shows("Sent again to app", "By on-call")
	b.do(chromedp.Reload())
	b.click("header button", "Replay to", 1)
	b.shows("Your last request got no answer")
	b.click("dialog button", "Replay", 1)
	b.shows("Sent to app again.")
	const outcomes = `attempts.#(origin=="replay")#.outcome`
	d.await("/api/event?id=evt_other", outcomes, `["succeeded","duplicate"]`)
	if calls := len(d.handler.For("evt_other")) - before; calls != 1 {
		t.Errorf("one replay made %d calls", calls)
	}
	// Once it is answered, the next is a new one.
	b.click("header button", "Replay to", 1)
	b.click("dialog button", "Replay", 1)
	d.await("/api/event?id=evt_other", outcomes, `["succeeded","duplicate","succeeded"]`)

	d.await("/api/changes", `#(kind=="retry").event_ids`, `["evt_other"]`)
	b.goTo("#/activity")
	b.shows("1 waiting event: ", "1 event: ")
	b.click("td a", "evt_other", 1)
	b.shows("Deliveries and attempts")
	if story := d.Run("events", "show", "evt_other"); !strings.Contains(story, "app, by on-call") {
		t.Errorf("the command does not say who replayed it:\n%s", story)
	}
}

func TestASecondPauseKeepsItsNameAndReason(t *testing.T) {
	d := newConsoleFixture(t).start()
	t.Setenv("TZ", "Asia/Kathmandu")
	b := newBrowser(t)
	b.signIn(d, adminToken)
	b.click("td button", "Pause", 1)
	b.shows("Pause app?")
	d.act("/api/processors/app/pause", `{"reason":"a deploy"}`, 1)
	b.do(chromedp.KeyEvent("do not resume" + kb.Enter))
	b.shows("already paused by on-call (a deploy)", "and by admin at", "(do not resume)")
	at := gjson.Get(d.await("/api/status", "processors.0.state", `"paused"`), "processors.0.pause.at").Time()
	b.shows(at.In(time.FixedZone("Kathmandu", (5*60+45)*60)).Format(time.TimeOnly) + " (a deploy)")

	d.refuses("/api/processors/app/resume", "", "do not resume")
	if _, err := d.Try("resume", "app"); err == nil || !strings.Contains(err.Error(), "--yes") {
		t.Errorf("the command did not ask: %v", err)
	}
	b.click("td button", "Resume", 1)
	b.shows("Several people have paused it")
	b.click("dialog button", "Resume", 1)
	b.shows("Resumed app.")
	d.act("/api/processors/app/pause", "", 1)
	d.await("/api/status", "processors.0.[pause.by,later_pauses]", `["on-call"]`)
}
