//go:build full

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hookline/hookline/internal/harness"
)

// browser is a Chromium with a profile of its own. An exception or a breach of the CSP fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(harness.Patience))...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1360, 900)); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err == nil && (message.IsException() || strings.Contains(message.String(), "Content Security Policy")) {
				t.Errorf("the page says: %s", message)
			}
		}
	}()
	b := &browser{t, ctx}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(b.eval("location.hash + ' ' + document.body.innerText"))
		}
		closeTab()
		<-read
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) eval(expression string) string {
	value, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")) // it fails while a page loads
	return value
}

func (b *browser) shows(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		harness.Eventually(b.t, "the page to show "+text, func() bool { return strings.Contains(b.eval("document.body.innerText"), text) })
	}
}

// click moves the mouse to the first element that matches and has the text, and clicks so many times.
func (b *browser) click(selector, text string, times int) {
	b.t.Helper()
	var x, y float64
	harness.Eventually(b.t, selector+" with "+text, func() bool {
		_, err := fmt.Sscan(b.eval(fmt.Sprintf(`(node => { node.scrollIntoView({block: 'center'}); const r = node.getBoundingClientRect(); return (r.x + r.width / 2) + ' ' + (r.y + r.height / 2); })
			([...document.querySelectorAll(%q)].find(node => node.innerText.includes(%q)))`, selector, text)), &x, &y)
		return err == nil
	})
	for n := range times {
		b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(n+1)))
	}
}

func (b *browser) signIn(d *consoleFixture, token string) {
	b.do(chromedp.Navigate(d.admin))
	b.shows("Sign in to the console")
	b.do(chromedp.KeyEvent(token + kb.Enter))
}

func TestANewUserFindsTheDemosFailureAndReplaysItInThreeClicks(t *testing.T) {
	folder := newUser(t)
	dev := folder.Start("dev", "--demo-traffic")
	dev.Await("Demo traffic goes to")
	link := regexp.MustCompile(`http://\S+#code=\S+`).FindString(dev.Output())
	b := newBrowser(t)
	b.do(chromedp.Navigate(link))
	b.shows("to replay or discard")
	if address := b.eval("location.href"); strings.Contains(address, "code") {
		t.Errorf("the address is still %s", address)
	}
	token := regexp.MustCompile(`token: "(.+)"`).FindStringSubmatch(readFile(t, folder, "hookline.yaml"))[1]
	if strings.Contains(dev.Output()+b.eval("JSON.stringify(localStorage) + document.cookie"), token) {
		t.Error("the token is in dev's output or in the browser")
	}

	b.click(".metric > a", "Open dead letters", 1)
	b.shows("dunning_notices")
	b.click("td a", "evt_demo", 1)
	b.shows(`"type": "invoice.payment_failed"`, "demo gave up after 3 attempts")
	b.click(".notice button", "Replay", 2)
	b.shows("Replayed 1 dead letter.", "succeeded", "By admin")
	awaitRows(t, folder, "SELECT count() FROM events WHERE origin = 'replay'", "1")

	second := newBrowser(t)
	second.do(chromedp.Navigate(link))
	second.shows("A sign-in link works once")
}

func TestTheConsoleInChromium(t *testing.T) {
	d := newConsoleFixture(t).start()
	b := newBrowser(t)
	b.signIn(d, "not-the-token-of-anyone")
	b.shows("That is not admin.token")
	b.do(chromedp.KeyEvent(onCallToken + kb.Enter))
	b.shows("No webhook has arrived", "on-call")
	for _, page := range [][2]string{{"ge", "No events yet"}, {"gd", "No open dead letters"}, {"gr", "No runs yet"}, {"ga", "ingress, processors"}} {
		b.do(chromedp.KeyEvent(page[0]))
		b.shows(page[1])
	}

	// Markup in every field stays text on every page.
	d.receive("evt_"+markup, markup, "in_"+markup, markup+"\u202e")
	d.await("/api/events?outcome=dead", "events.#", "1")
	inert := func(texts ...string) {
		t.Helper()
		b.shows(texts...)
		if got := b.eval("[document.querySelectorAll('main img, main script').length, document.title === 'ran']"); got != "0,false" {
			t.Errorf("%s: markup became elements: %s", b.eval("location.hash"), got)
		}
	}
	b.do(chromedp.KeyEvent("go"))
	inert("Calls by event type", markup)
	b.do(chromedp.KeyEvent("gd"))
	inert("=1+1 "+markup+`\u001b[2J`, "evt_"+markup)
	b.click("td a", "evt_", 1)
	inert(`"note": "<img src=x onerror=\"document.title='ran'\"><script>`, `"total": 12345678901234567890`, `"client_secret": "[redacted]"`)
	b.click("dd a", "in_", 1)
	inert("The timeline of this object", "1 event", "dead")
	if got := b.eval(`(() => { try { document.body.innerHTML = '<b>'; } catch (error) { return error.name; } })()`); got != "TypeError" {
		t.Fatalf("the policy lets text become markup: %q", got)
	}

	// A resend is explained, and replayed from the keyboard.
	d.receive("evt_twice", "invoice.created", "in_1", "")
	d.receive("evt_twice", "invoice.created", "in_1", "")
	d.await("/api/events?id=evt_twice", "events.#", "1")
	// chromedp types a key's character even where the page has cancelled the key.
	b.do(chromedp.KeyEvent("/" + kb.Backspace + "evt_twice" + kb.Enter))
	b.click("td a", "evt_twice", 1)
	b.shows("The provider sent this event more than once", "It is a duplicate")
	// Until the processor has committed its reading of the event, the dialog refuses to replay it.
	harness.Eventually(t, "app to finish the event", func() bool {
		_, targets := d.call(onCallToken, http.MethodGet, "/api/event/replay?id=evt_twice", "")
		return strings.Contains(targets, `{"processor":"app","stale":false}`)
	})
	b.click(".notice button", "Replay", 1)
	b.shows("Replay this event?")
	b.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Enter))
	b.shows("Sent again to app", "attempt 1")
	harness.Eventually(t, "the replay", func() bool { return len(d.handler.For("evt_twice")) == 2 })

	b.do(chromedp.KeyEvent("go"))
	b.click("td button", "Pause", 1)
	b.shows("Pause app?")
	b.do(chromedp.KeyEvent("a deploy" + kb.Enter))
	b.shows("was paused by on-call", "(a deploy)")
	b.click("td button", "Resume", 2)
	b.shows("Resumed app.", "running")

	d.receive("evt_a", "invoice.paid", "in_a", "")
	d.receive("evt_b", "invoice.paid", "in_b", "")
	b.do(chromedp.KeyEvent("gd"))
	b.shows("3 letters in 2 groups")
	d.fixed.Store(true)
	b.click(".group header button", "Replay 2", 1)
	b.click("dialog button", "Replay", 1)
	b.shows("Replayed 2 dead letters.")

	viewer := newBrowser(t)
	viewer.signIn(d, viewerToken)
	viewer.click("nav a", "Dead letters", 1)
	viewer.shows("support ·", "HTTP 400")
	if got := viewer.eval("[...new Set([...document.querySelectorAll('.group button')].map(button => button.disabled))]"); got != "true" {
		t.Errorf("a read-only token's buttons are disabled: %s", got)
	}

	d.await("/api/dead-letters", "count", "1")
	b.shows("Replay 1")
	b.click(".group:only-child header button", "Discard", 1)
	b.click("dialog button", "Discard", 1)
	b.shows("No open dead letters")
	b.do(chromedp.KeyEvent("ga"))
	b.shows("discard", "2 dead letters")
}

func TestTheFailureRateLeadsToRequestsThatWereNotStored(t *testing.T) {
	d := newConsoleFixture(t).start()
	d.Run("sql", "INSERT INTO deliveries (received_at, source, outcome, reason, count) SELECT now(), 'billing', 'unavailable', 'kafka_timeout', 1")
	b := newBrowser(t)
	b.signIn(d, viewerToken)
	b.click(".metric > a", "Failure rate", 1)
	harness.Eventually(t, "a search", func() bool { return strings.Contains(b.eval("location.hash"), "outcome") })
	if address := b.eval("location.hash"); !strings.Contains(address, "outcome=unavailable") {
		t.Fatalf("it leads to %s", address)
	}
	b.shows("kafka_timeout")
}
