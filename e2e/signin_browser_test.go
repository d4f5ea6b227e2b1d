//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/retry"
)

// consoleProxy serves the console below a path, and can hold requests.
type consoleProxy struct {
	URL string
	// holding, if set, is how the paths end that get no answer until it is cleared.
	holding atomic.Pointer[string]
}

func newConsoleProxy(t *testing.T, d *consoleFixture) *consoleProxy {
	target, err := url.Parse(d.admin)
	if err != nil {
		t.Fatal(err)
	}
	p, forward := &consoleProxy{}, http.StripPrefix("/ops", httputil.NewSingleHostReverseProxy(target))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for p.holds(r) && t.Context().Err() == nil {
			retry.Sleep(t.Context(), 20*time.Millisecond)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.URL = server.URL + "/ops/"
	return p
}

func (p *consoleProxy) holds(r *http.Request) bool {
	end := p.holding.Load()
	return end != nil && strings.HasSuffix(r.URL.Path, *end)
}

// anotherTab opens a tab that shares the browser's storage.
func (b *browser) anotherTab(address string) *browser {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.t.Cleanup(closeTab)
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1360, 900), chromedp.Navigate(address)); err != nil {
		b.t.Fatal(err)
	}
	return &browser{b.t, ctx}
}

// press clicks without the mouse, which only the tab in front has.
func (b *browser) press(selector, text string) {
	b.t.Helper()
	harness.Eventually(b.t, selector+" with "+text, func() bool {
		return b.eval(fmt.Sprintf("[...document.querySelectorAll(%q)].find(node => node.innerText.includes(%q)).click()", selector, text)) == "undefined"
	})
}

func (d *consoleFixture) mustNotBePaused() {
	d.t.Helper()
	d.expect(adminToken, http.MethodGet, "/api/status", "", 200, `"state":"running"`)
}

func TestSingleSignOnInChromium(t *testing.T) {
	d := newConsoleFixture(t)
	provider := d.addIdentityProvider()
	proxy := newConsoleProxy(t, d.start())
	d.receive("evt_1", "invoice.created", "in_1", privateMark)
	d.await("/api/event?id=evt_1", "attempts.#", "1")
	b := newBrowser(t)

	b.do(chromedp.Navigate(proxy.URL + "?state=planted&code=planted"))
	b.shows("That sign-in did not begin in this tab")
	provider.down.Store(true)
	b.click("button", "single sign-on", 1)
	b.shows("Cannot read the settings of the identity provider")
	provider.down.Store(false)

	// A link that somebody was sent still leads to its page after the sign-in.
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(proxy.URL+"#/event?id=evt_1"))
	provider.nextIs("ann", "on-call")
	b.click("button", "single sign-on", 1)
	b.shows("ann@example.com", "operator", privateMark)
	if address := b.eval("location.href"); address != proxy.URL+"#/event?id=evt_1" {
		t.Errorf("the address is %s", address)
	}
	b.click("nav a", "Activity", 1)
	b.shows("read payload", "event evt_1")

	session := b.eval("localStorage.getItem('hookline.session')")
	b.click(`button[aria-label="Sign out"]`, "", 1)
	b.shows("You have signed out.")
	d.expect(session, http.MethodGet, "/api/session", "", 401, "was signed out")
	provider.nextIs("bob", "staff")
	b.click("button", "single sign-on", 1)
	b.shows("bob@example.com", "viewer")
	if prompt := *provider.prompt.Load(); prompt != "login" {
		t.Errorf("after a sign-out, the provider got the prompt %q", prompt)
	}
	b.eval("location.hash = '#/event?id=evt_1'")
	b.shows("The role viewer does not see payloads", "succeeded")

	d.reloadWith("staff: viewer", "staff: support", d.server)
	b.shows("Your role is now support.", privateMark)
}

func TestTabsFollowTheSessionAndSayWhatWasNotDone(t *testing.T) {
	d := newConsoleFixture(t).start()
	b := newBrowser(t)
	b.signIn(d, onCallToken)
	openPause := func() {
		b.press("td button", "Pause")
		b.shows("Pause app?")
	}
	storeSession := func(tab *browser, token string) {
		tab.eval(fmt.Sprintf("localStorage.setItem('hookline.session', %q)", d.sessionOf(token)))
	}

	// A tab gets no event for its own change of the storage, so this is a tab that has missed one.
	openPause()
	storeSession(b, adminToken)
	b.press("dialog button", "Pause")
	b.shows("no longer signed in as on-call. The action was not done.", "admin\n")
	d.mustNotBePaused()

	openPause()
	d.expect(b.eval("localStorage.getItem('hookline.session')"), http.MethodDelete, "/api/session", "", 200, "")
	b.press("dialog button", "Pause")
	b.shows("Sign in to the console", "Your session has ended, because it was signed out. The action was not done.")
	d.mustNotBePaused()

	// The Events page does not refresh by itself, so only the other tab can have told it.
	b.eval("location.hash = '#/events'")
	other := b.anotherTab(d.admin)
	other.shows("Sign in to the console")
	other.do(chromedp.KeyEvent(onCallToken + kb.Enter))
	b.shows("No events yet", "on-call")
	storeSession(other, viewerToken)
	b.shows("no longer signed in as on-call", "support ·")
	other.shows("support ·")
	other.press(`button[aria-label="Sign out"]`, "")
	b.shows("Sign in to the console", "you signed out in another tab")
}

func TestTheLiveSignAndSlowRequests(t *testing.T) {
	d := newConsoleFixture(t).start()
	proxy := newConsoleProxy(t, d)
	b := newBrowser(t)
	b.signIn(&consoleFixture{admin: proxy.URL}, onCallToken)
	signIs := func(want string) {
		t.Helper()
		harness.Eventually(t, "the sign "+want, func() bool {
			return strings.HasPrefix(b.eval("(sign => sign.checkVisibility({visibilityProperty: true}) && sign.innerText)(document.querySelector('.live'))"), want)
		})
	}
	signIs("Live")

	proxy.holding.Store(new("/overview"))
	signIs("Not live: updated")
	if strings.Contains(b.eval("document.body.innerText"), "out of date") {
		t.Error("the sign waited for the request's timeout")
	}
	proxy.holding.Store(nil)
	signIs("Live")

	proxy.holding.Store(new("/pause"))
	b.click("td button", "Pause", 1)
	b.click("dialog button", "Pause", 1)
	b.shows("Pause: working…", "2 s")
	signIs("Not live: updated")
	proxy.holding.Store(nil)
	b.shows("Paused app")
	signIs("Live")
	if strings.Contains(b.eval("document.body.innerText"), "working…") {
		t.Error("the sign of progress outlasts the action")
	}

	// From here on, the requests' long timers run out in 4 s.
	b.eval("(real => { window.setTimeout = (run, ms) => real(run, ms >= 25000 ? 4000 : ms); })(setTimeout)")
	proxy.holding.Store(new("/overview"))
	b.shows("This page is out of date", "No answer came from hookline for 25 seconds.")
	signIs("Not live: updated")
	proxy.holding.Store(new("/resume"))
	signIs("Live")
	b.click("td button", "Resume", 1)
	b.shows("No answer came from hookline for 90 seconds. The action may have been done")

	proxy.holding.Store(new(".csv"))
	b.click("nav a", "Dead letters", 1)
	b.shows("No open dead letters")
	b.click("button", "CSV", 1)
	b.shows("CSV: working…", "No answer came from hookline for 25 seconds.")
}
