package api

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness/fakeapi"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers/tenants"
)

const graphQLPath = "/admin/api/2026-04/graphql.json"

func newApp(t *testing.T, shop *fakeapi.Shopify, secret string, purpose Purpose) *Client {
	return open(t, "", fmt.Sprintf("provider: shopify, api: {url: %q, client_id: app, client_secret: %s, rate: 10000, tenant: shop.myshopify.com}", shop.URL, secret), purpose)
}

func TestANewShopifyAppListsThroughGraphQL(t *testing.T) {
	shop := fakeapi.NewShopify(t, hookURL, "orders/partially_fulfilled", "customers_email_marketing_consent/update", "app/scopes_update")
	order := func(n int) fakeapi.ShopifyOrder {
		return fakeapi.ShopifyOrder{ID: 820982911946154000 + n, Updated: second(4 * n)}
	}
	var ids []string
	for n := -2; n < 260; n++ {
		shop.Put(order(n))
		if n >= 0 && n < 250 {
			ids = append(ids, fmt.Sprint(order(n).ID))
		}
	}
	c, q := newApp(t, shop, fakeapi.ClientSecret, ToList), newQuery()
	q.Subscriptions = []string{"app/scopes_update", "orders/paid"}
	events := wantListed(t, c, q, byObject, strings.Join(ids, " "))
	wantAsWebhook(t, c, events[1], http.Header{"X-Shopify-Topic": {"orders/updated"}, "X-Shopify-Shop-Domain": {"shop.myshopify.com"}}, order(1).JSON())
	plan, err := c.Plan(t.Context(), q)
	want := []string{"app/scopes_update", "customers_email_marketing_consent/update", "orders/paid", "orders/partially_fulfilled"}
	if err != nil || !slices.Equal(plan.Subscriptions, want) || !slices.Equal(plan.Deleted, []string{"orders/paid"}) {
		t.Errorf("subscriptions %v, of which %v are deleted: %v", plan.Subscriptions, plan.Deleted, err)
	}
}

func TestAnObjectFromGraphQLHasTheShapeOfAWebhook(t *testing.T) {
	shop := fakeapi.NewShopify(t, hookURL)
	var items []string
	for n := range 120 {
		items = append(items, fmt.Sprintf(`{"id":"gid://shopify/LineItem/%d","originalUnitPriceSet":{"shopMoney":{"amount":"24.5"}},"variant":"DENIED"}`, n))
	}
	shop.Put(fakeapi.ShopifyOrder{ID: 820982911946154508, Updated: began, Fields: `,"displayFinancialStatus":"PARTIALLY_PAID","tags":["gift","\"vip\""],"email":"DENIED",` +
		`"customer":{"id":"gid://shopify/Customer/7","defaultEmailAddress":{"emailAddress":"a@example.com"}},"customAttributes":[{"key":"wrap","value":"red"}],` +
		`"lineItems":[` + strings.Join(items, ",") + `]`})
	event, err := refetch(t, newApp(t, shop, fakeapi.ClientSecret, ToFetch), Event{Type: "orders/paid", Payload: []byte(`{"id":820982911946154508}`)})
	if err != nil || !gjson.ValidBytes(event.Payload) {
		t.Fatalf("%s: %v", event.Payload, err)
	}
	for path, want := range map[string]string{
		"id": "820982911946154508", "admin_graphql_api_id": `"gid://shopify/Order/820982911946154508"`, "financial_status": `"partially_paid"`,
		"tags": `"gift, \"vip\""`, "customer.id": "7", "customer.email": `"a@example.com"`, "note_attributes": `[{"name":"wrap","value":"red"}]`,
		"line_items.#": "120", "line_items.119.id": "119", "line_items.0.price": `"24.5"`, "line_items.0.product_id": "null", "note": "null",
		"email": "", "line_items.0.variant_id": "",
	} {
		if got := gjson.GetBytes(event.Payload, path).Raw; got != want {
			t.Errorf("%s is %s, not %s", path, got, want)
		}
	}
}

func TestOnlyAnObjectThatTheShopLacksCountsAsDeleted(t *testing.T) {
	shop := fakeapi.NewShopify(t, hookURL)
	c := newApp(t, shop, fakeapi.ClientSecret, ToFetch)
	gone := Event{Type: "orders/paid", Payload: fmt.Appendf(nil, `{"id":5,"created_at":%q}`, time.Now().Format(time.RFC3339))}
	if event, err := refetch(t, c, gone); err != nil || !event.Deleted {
		t.Errorf("%s: %v", event.Payload, err)
	}
	for _, test := range []struct {
		path      string
		status    int
		body      string
		temporary bool
		after     time.Duration
	}{
		{graphQLPath, 200, `{"data":{"object":null},"errors":[{"message":"no","path":["object"],"extensions":{"code":"ACCESS_DENIED"}}]}`, false, 0},
		{graphQLPath, 200, `{"errors":[{"extensions":{"code":"THROTTLED"}}],"extensions":{"cost":{"requestedQueryCost":400,` +
			`"throttleStatus":{"currentlyAvailable":100,"restoreRate":100}}}}`, true, 3 * time.Second},
		{graphQLPath, 200, `{"data":{"object":null},"errors":[{"extensions":{"code":"INTERNAL_SERVER_ERROR"}}]}`, true, 0},
		{graphQLPath, 200, `{}`, true, 0},
		{graphQLPath, 404, `{"errors":"Not Found"}`, false, 0},
		{shopifyTokenPath, 404, `{"errors":"Not Found"}`, false, 0},
	} {
		shop.Fail(func(w http.ResponseWriter, r *http.Request) bool {
			return r.URL.Path == test.path && fakeapi.Answer(w, test.status, test.body)
		})
		event, err := refetch(t, newApp(t, shop, fakeapi.ClientSecret, ToFetch), gone)
		if failed, is := errors.AsType[*Error](err); event.Deleted || !is || failed.Temporary() != test.temporary || failed.After != test.after {
			t.Errorf("after %s: %s, %#v", test.body, event.Payload, err)
		}
	}
}

func TestShopifysTokenIsReusedAndReplaced(t *testing.T) {
	shop := fakeapi.NewShopify(t, hookURL)
	apis, err := openTestTenants(t, fmt.Sprintf(`provider: shopify, tenants: {KEYS, api_urls: [%q]}, api: {client_id: app, client_secret: %s, rate: 1000}`, shop.URL, fakeapi.ClientSecret))
	if err != nil {
		t.Fatal(err)
	}
	wantTokens := func(want int) {
		t.Helper()
		c, err := apis.Client(tenants.Tenant{Name: "acme", API: &tenants.API{URL: shop.URL}})
		if err == nil {
			_, err = c.shopifyScopes(t.Context())
		}
		if got := len(shop.Requests(shopifyTokenPath)); err != nil || got != want {
			t.Fatalf("%d tokens, not %d: %v", got, want, err)
		}
	}
	wantTokens(1)
	wantTokens(1)
	shop.RevokeToken(time.Second) // the next is within its last seconds at once
	wantTokens(2)
	wantTokens(3)

	_, err = tryList(t, newApp(t, shop, "shpss_wrong_secret", ToList), newQuery())
	wantError(t, err, "check api.client_id")
	if strings.Contains(err.Error(), "shpss_wrong_secret") {
		t.Errorf("the error has the secret: %v", err)
	}
}

func TestOrdersThatShopifyHidesAreNamed(t *testing.T) {
	old := Event{Type: "orders/paid", Payload: fmt.Appendf(nil, `{"id":5,"created_at":%q}`, time.Now().Add(-61*day).Format(time.RFC3339))}
	// A subscription's include_fields can leave out the order's age.
	undated := Event{Type: "orders/paid", Payload: []byte(`{"id":5}`)}
	for _, protocol := range []string{protocolREST, protocolGraphQL} {
		for _, seesAll := range []bool{false, true} {
			shop := fakeapi.NewShopify(t, hookURL, "orders/updated")
			if seesAll {
				shop.Grant("read_all_orders")
			}
			c := open(t, shop.URL, "provider: shopify, api: {API, protocol: "+protocol+"}", ToList)
			plan, err := c.Plan(t.Context(), newQuery())
			if err != nil || strings.Contains(plan.Caveat, "read_all_orders") == seesAll || seesAll && plan.Caveat != "" {
				t.Errorf("%s, %t: %q, %v", protocol, seesAll, plan.Caveat, err)
			}
			for _, sent := range []Event{old, undated} {
				if event, err := refetch(t, c, sent); event.Deleted != seesAll || errors.Is(err, ErrNoObject) == seesAll {
					t.Errorf("%s, %t: %s, %v", protocol, seesAll, event.Payload, err)
				}
			}
			if event, err := refetch(t, c, Event{Type: "orders/delete", Payload: undated.Payload}); !event.Deleted {
				t.Errorf("%s, %t: the order that Shopify said was deleted is not: %v", protocol, seesAll, err)
			}
		}
	}
}

func TestAKeyFileIsReadForEachRequest(t *testing.T) {
	shop, file := fakeapi.NewShopify(t, hookURL, "orders/updated"), filepath.Join(t.TempDir(), "key")
	source := fmt.Sprintf("provider: shopify, api: {url: %q, key_file: %q, rate: 1000}", shop.URL, file)
	_, err := tryOpen("", source, ToList)
	wantError(t, err, "api.key_file")
	write := func(key string) {
		if err := os.WriteFile(file, []byte(key), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("expired")
	c := open(t, "", source, ToList)
	_, err = tryList(t, c, newQuery())
	wantError(t, err, "401")
	write("\uFEFF" + fakeapi.Key + "\r\n")
	wantListed(t, c, newQuery(), byObject, "")
}

func TestATenantIsCheckedWithoutTheAppsSecret(t *testing.T) {
	for _, secret := range []string{`client_secret: "${NEVER_SET}"`, "client_secret_file: " + filepath.Join(t.TempDir(), "absent")} {
		source := fmt.Sprintf("provider: shopify, tenants: {keys: [%s]}, api: {client_id: app, %s}", strings.Repeat("k", 32), secret)
		file, err := setting.Parse("hookline.yaml", []byte("sources: {s: {"+source+"}}"))
		if err == nil {
			_, err = OpenTenants(file, "s", ToCheck)
		}
		if err != nil {
			t.Errorf("with %s: %v", secret, err)
		}
	}
}
