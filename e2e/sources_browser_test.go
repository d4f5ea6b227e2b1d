//go:build full

package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

func (d *consoleFixture) replaceInConfig(pairs ...string) {
	d.editConfig(strings.NewReplacer(pairs...).Replace)
}

func TestASourcesPageShowsItsSecretsAndAnOperatorManagesItsTenants(t *testing.T) {
	d := newConsoleFixture(t)
	d.replaceInConfig("store_timeout: 1m", "store_timeout: 1m, public_url: https://hooks.example.com",
		"  code: {", "  shops: {provider: stripe, tenants: {keys: ["+strings.Repeat("k", 32)+"]}}\n  code: {")
	d.start()
	d.receive("evt_good", "invoice.created", "in_1", "")
	d.refuse(stripeEvent("evt_forged", "cus_1"), "whsec_guess")
	b := newBrowser(t)
	b.signIn(d, onCallToken)
	b.click("nav a", "Sources", 1)
	b.shows("https://hooks.example.com/webhooks/billing", "https://hooks.example.com/webhooks/shops/TENANT")
	b.click("td a", "billing", 1)
	b.shows("secrets[1]", "no match known", "evt_good", "bad_signature", "Not reconciled")
	b.click("td a", "evt_good", 1)
	b.shows(`"type": "invoice.created"`)

	b.click("nav a", "Sources", 1)
	b.click("td a", "shops", 1)
	b.click("button", "Add a tenant", 1)
	b.shows("never shown again")
	b.do(chromedp.KeyEvent("acme" + kb.Tab + tenantSecret + "old" + kb.Enter + tenantSecret + "acme"))
	b.click("dialog button", "Add", 1)
	b.shows("Stored acme", "https://hooks.example.com/webhooks/shops/acme")
	harness.Eventually(t, "the tenant's request to be accepted", func() bool { return sendAs(d.pipeline, "acme", "acme", "evt_acme") == http.StatusOK })
	b.click("td button", "Replace", 1)
	b.shows("Replace acme?")
	b.do(chromedp.KeyEvent(tenantSecret + "new"))
	b.click("dialog button", "Replace", 1)
	harness.Eventually(t, "the new secret to be accepted", func() bool { return sendAs(d.pipeline, "acme", "new", "evt_new") == http.StatusOK })
	if page := b.eval("document.documentElement.outerHTML"); strings.Contains(page, tenantSecret) {
		t.Error("the page holds a secret")
	}

	reader := newBrowser(t)
	reader.signIn(d, viewerToken)
	reader.click("nav a", "Sources", 1)
	reader.click("td a", "shops", 1)
	reader.shows("1 tenant")
	if got := reader.eval("[...document.querySelectorAll('.card button')].map(button => button.disabled)"); got != "true,true,true" {
		t.Errorf("a read-only token's buttons are disabled: %s", got)
	}

	b.click("td button", "Delete", 1)
	b.click("dialog button", "Delete", 1)
	b.shows("Deleted acme.", "No tenants")
}

func TestWithoutClickHouseARestartKeepsLastMatchesAndARemovedSourceIsForgotten(t *testing.T) {
	const billing = `sources.#(source=="billing").ingress`
	d := newConsoleFixture(t)
	d.Env = append(d.Env, "CLICKHOUSE_URL=clickhouse://"+harness.FreeAddress(t)+"/hookline")
	d.start("ingress", "processors", "console")
	d.receive("evt_good", "invoice.created", "in_1", "")
	before := d.await("/api/sources", billing+".secrets.#(last_match)#.name", `["secrets[1]"]`)
	if strings.Contains(before, sourceSecret) || strings.Contains(before, "fingerprint") {
		t.Errorf("the answer tells of a secret: %s", before)
	}
	harness.Must(t, d.server.Stop())

	// The first secret is retired, so the second takes its place. Then an event arrives that no processor reads.
	d.replaceInConfig("whsec_retired, ", "")
	d.start("ingress", "console")
	matched := gjson.Get(before, billing+".secrets.1.last_match").Raw
	d.await("/api/sources", billing+".secrets", `[{"name":"secrets[0]","replicas":1,"last_match":`+matched+`}]`)
	body := stripeEvent("evt_held", "cus_1")
	if status := d.post("billing", body, signedByStripe(body, sourceSecret, time.Now())); status != http.StatusOK {
		t.Fatalf("the event got %d", status)
	}
	harness.Must(t, d.server.Stop())

	d.replaceInConfig("  billing: {", "  payments: {", "[billing, ", "[payments, ")
	d.start("ingress", "processors", "console")
	b := newBrowser(t)
	b.signIn(d, onCallToken)
	b.click("nav a", "Sources", 1)
	b.shows("ClickHouse has no answer", "/webhooks/payments", "The config lacks billing", "1 event held by processors")
	b.click(".notice button", "Forget", 1)
	b.click("dialog button", "Forget", 1)
	b.shows("Forgot billing.")
	d.await("/api/sources", "sources.#.source", `["code","mail","payments"]`)
}

func TestTheOverviewShowsATypeThatNoProcessorTakesAndAMistypedPattern(t *testing.T) {
	d := newConsoleFixture(t)
	d.replaceInConfig("    on_stale: deliver", "    types: [invoice.craeted]\n    on_stale: deliver")
	d.start()
	d.receive("evt_untaken", "invoice.created", "in_1", "")
	d.await("/api/coverage", "untaken.#.event_type", `["invoice.created"]`)
	b := newBrowser(t)
	b.signIn(d, viewerToken)
	b.shows("Types that no processor takes", "invoice.craeted", "Did you mean invoice.created?")
	b.click(".pair td a", "invoice.created", 1)
	b.shows("evt_untaken")
}
