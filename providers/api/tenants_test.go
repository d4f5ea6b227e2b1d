package api

import (
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers/tenants"
)

func openTestTenants(t *testing.T, source string) (*Tenants, error) {
	t.Helper()
	source = strings.Replace(source, "KEYS", "keys: ["+strings.Repeat("k", 32)+"]", 1)
	file, err := setting.Parse("hookline.yaml", []byte("sources: {s: {"+source+"}}"))
	if err != nil {
		t.Fatal(err)
	}
	return OpenTenants(file, "s", ToList)
}

// This only makes clients, and sends no request.
func TestATenantsAddressMustBeTheProvidersOrListed(t *testing.T) {
	apis, err := openTestTenants(t, `provider: shopify, tenants: {KEYS, api_urls: ["https://proxy.example.com/shopify"]}, reconcile: {}`)
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"https://a-1.myshopify.com": true, "https://A.myshopify.com/": true, "https://proxy.example.com/shopify": true,
		"http://a.myshopify.com": false, "https://a.myshopify.com:8443": false, "https://a.myshopify.com.example.com": false,
		"https://example.com/.myshopify.com": false, "https://example.com#.myshopify.com": false, "https://a.myshopify.com@example.com": false,
		"https://a.myshopify.com/admin": false, "https://proxy.example.com": false, "https://proxy.example.com/shopify/..": false,
		"https://api.stripe.com": false, "": false,
	} {
		_, err := apis.Client(tenants.Tenant{Name: "a", API: &tenants.API{URL: address, Key: "key"}})
		if (err == nil) != want || err != nil && !strings.Contains(err.Error(), "api.url") {
			t.Errorf("%q gives %v", address, err)
		}
	}
}

func TestEachKeyHasItsOwnRateLimit(t *testing.T) {
	apis, err := openTestTenants(t, `provider: stripe, tenants: {KEYS}, reconcile: {}`)
	if err != nil {
		t.Fatal(err)
	}
	client := func(name string, key setting.Secret) *Client {
		c, err := apis.Client(tenants.Tenant{Name: name, API: &tenants.API{Key: key}})
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	a := client("a", "one")
	if a.account != client("twin", "one").account || a.account == client("b", "two").account {
		t.Error("the limiters do not follow the keys")
	}
}

func TestASourceWithTenantsHasNoKeyOfItsOwn(t *testing.T) {
	_, err := openTestTenants(t, `provider: stripe, tenants: {KEYS}, api: {key: shared}, reconcile: {}`)
	if err == nil || !strings.Contains(err.Error(), "each has its own key") {
		t.Errorf("got %v", err)
	}
}
