//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/hookline/hookline/internal/harness"
)

func (b *browser) open(fragment string) { b.eval(fmt.Sprintf("location.hash = %q", fragment)) }

// inSight is an expression that is true if the first element that matches lies within the window's width.
func inSight(selector string) string {
	return fmt.Sprintf("(box => box.left >= 0 && box.right <= innerWidth)(document.querySelector(%q).getBoundingClientRect())", selector)
}

func TestAPayloadIsReadableAndExact(t *testing.T) {
	d := newConsoleFixture(t).start()
	store := func(id, payloadSQL string) {
		d.Run("sql", fmt.Sprintf(`INSERT INTO events (received_at, source, event_id, origin, payload_kept, payload, payload_bytes)
			SELECT now(), 'mail', '%s', 'webhook', 'whole', %s AS body, length(body)`, id, payloadSQL))
	}
	store("form", `'From=%2B1555&Body=%E5%B1%B1+%3Cb%3Ex%3C%2Fb%3E&Body=again&payload=%7B%22n%22%3A9007199254740993%7D'`)
	store("json", `'{"b":"\\u5c71\\u202e","2":1.10,"b":{"big":12345678901234567890,"none":[]}}'`)
	store("large", `concat('{"items":[', repeat('{"sku":"0123456789"},', 60000), '0],"last":true}')`)
	store("deep", `concat(repeat('[', 3000), repeat(']', 3000))`)
	store("bytes", `unhex('FF003C623E')`)
	b := newBrowser(t)
	b.signIn(d, viewerToken)
	b.shows("Volume")
	const shown = "document.querySelector('.payload:not([hidden])').innerText.replace(/\\s+/g, ' ').trim()"

	b.open("#/event?id=form")
	b.has(shown, `From +1555 Body 山 <b>x</b> Body again payload { "n": 9007199254740993 }`)
	b.open("#/event?id=json")
	b.has(shown, `{ "b": "山\u202e" "2": 1.10 "b": { "big": 12345678901234567890 "none": [] } }`)
	b.click(".members summary", `"b"`, 1)
	// A refresh that changes the page leaves the branch folded.
	d.Run("sql", "INSERT INTO attempts (at, processor, source, event_id, outcome, attempt) SELECT now(), 'app', 'mail', 'json', 'succeeded', 1")
	b.shows("attempt 1")
	b.has(shown, `{ "b": "山\u202e" "2": 1.10 "b": { 2 fields } }`)
	b.click("button", "Raw", 1)
	b.has(shown, `{"b":"\u5c71\u202e","2":1.10,"b":{"big":12345678901234567890,"none":[]}}`)
	b.open("#/event?id=deep")
	b.shows("[ 1 item ]")

	b.open("#/event?id=large")
	b.shows(`"sku": "0123456789"`, `"last": true`)
	b.click(".payload button", "59,801 items left", 1)
	b.shows("59,601 items left")
	b.eval("navigator.clipboard.writeText = async text => { window.copied = text; }")
	b.click("button", "Copy", 1)
	b.has("JSON.parse(copied).items.length", "60001")
	b.eval("URL.createObjectURL = blob => { window.saved = blob; return '#'; }, HTMLAnchorElement.prototype.click = function () { window.savedAs = this.download; }")
	b.click("button", "Download", 1)
	b.has("[savedAs, saved.size === copied.length]", "large.json,true")

	if status, body := d.call(viewerToken, http.MethodGet, "/api/event/payload?id=bytes", ""); status != http.StatusOK || body != "\xff\x00<b>" {
		t.Errorf("got %d %q", status, body)
	}
}

func TestRefreshesAndBackKeepTheReadersPlace(t *testing.T) {
	d := newConsoleFixture(t).start()
	stripeID := func(prefix string, n int) string { return fmt.Sprintf("%s_1QdXk2LkdIwHu7ixMq8Zr%03d", prefix, n) }
	for i := range 40 {
		d.receive(stripeID("evt", i), "customer.subscription.trial_will_end", stripeID("sub", i), "")
	}
	d.receive(stripeID("evt", 40), "invoice.paid", stripeID("in", 40), "")
	d.await("/api/events", "[events.#,events.0.outcomes.0.outcome]", `[41,"dead"]`)
	b := newBrowser(t)
	b.signIn(d, onCallToken)
	b.shows("to replay or discard")

	b.do(chromedp.EmulateViewport(390, 844))
	b.has(inSight("td button"), "true")
	b.has("document.documentElement.scrollWidth", "390")

	// A newer letter is listed above the one that the reader is at.
	b.open("#/dead-letters")
	b.shows("Replay 1")
	b.eval(`(link => { link.focus(); getSelection().selectAllChildren(link); link.closest('.scroll').scrollLeft = 60; })(document.querySelector('td a'))`)
	d.receive(stripeID("evt", 41), "invoice.paid", stripeID("in", 41), "")
	b.shows("Replay 2", stripeID("evt", 41))
	b.has("[document.activeElement.innerText, getSelection(), document.querySelector('.scroll').scrollLeft]", stripeID("evt", 40)+","+stripeID("evt", 40)+",60")

	b.do(chromedp.EmulateViewport(1280, 700))
	b.open("#/events")
	b.shows(stripeID("evt", 0))
	b.has("(box => box.scrollWidth <= box.clientWidth)(document.querySelector('.scroll'))", "true")
	b.click("td a", stripeID("evt", 10), 1)
	b.shows("Deliveries and attempts")
	d.receive("evt_newer", "invoice.created", "in_newer", "")
	d.await("/api/events", "events.0.event_id", `"evt_newer"`)
	b.eval("history.back()")
	b.has("document.activeElement.innerText", stripeID("evt", 10))
	// The click had put the row in the middle of the window.
	b.has("Math.abs(document.activeElement.getBoundingClientRect().top + 9 - innerHeight / 2) < 5", "true")

	// A link to the same list is a new visit.
	b.click("nav a", "Activity", 1)
	b.click("nav a", "Events", 1)
	harness.Eventually(t, "the newest event", func() bool {
		return strings.Contains(b.eval("document.querySelector('tbody tr').innerText"), "evt_newer")
	})
	b.has("scrollY", "0")
}

func TestTheFocusStaysWithItsGroupWhenGroupsWithOneTitleChangePlaces(t *testing.T) {
	d := newTracebackFixture(t)
	receive := func(class string, numbers ...int) {
		for _, n := range numbers {
			d.receiveVersion(fmt.Sprintf("evt_%s_%d", class, n), fmt.Sprint("in_", n), 1)
		}
	}
	receive("KeyError", 1, 2)
	receive("ValueError", 3)
	b := newBrowser(t)
	b.signIn(d, onCallToken)
	b.click("nav a", "Dead letters", 1)
	b.shows("3 letters in 2 groups")
	b.eval("document.querySelector('.group > header button').focus()")
	receive("ValueError", 4, 5)
	b.shows("5 letters in 2 groups")
	if got := b.eval("document.activeElement.closest('.group').querySelector('.cause').innerText"); !strings.HasPrefix(got, "KeyError") {
		t.Errorf("Discard had the focus for the KeyErrors, and now has it for %q", got)
	}
}
