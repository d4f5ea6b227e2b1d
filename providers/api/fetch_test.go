package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness/fakeapi"
)

// refetch returns a copy of the event with its object fetched.
func refetch(t *testing.T, c *Client, event Event) (Event, error) {
	err := c.Refetch(t.Context(), &event)
	return event, err
}

func signedEvent(body string) Event {
	return Event{Payload: []byte(body), Headers: http.Header{"Stripe-Signature": {"t=1"}}}
}

func TestAStripeEventGetsItsObjectAsItIsNow(t *testing.T) {
	s := fakeapi.NewStripe(t)
	c := open(t, s.URL, stripeSource, ToFetch)
	for i, old := range []fakeapi.StripeEvent{{Type: "invoice.created"}, {Type: "invoice.created", Account: "acct_1"}, {Type: "v1.invoice.created", Account: "acct_2"}} {
		old.ID, old.Invoice, old.Status = "evt_1", fmt.Sprint("in_", i), "draft"
		for status, want := range map[string]string{"paid": `["evt_1","paid"]`, "": `["evt_1",true]`} {
			s.Add(fakeapi.StripeEvent{Account: old.Account, Invoice: old.Invoice, Status: status})
			event, err := refetch(t, c, signedEvent(old.Webhook()))
			got := gjson.GetBytes(event.Payload, "[id,data.object.status]").Raw
			if event.Deleted {
				got = gjson.GetBytes(event.Payload, "[id,data.object.deleted]").Raw
			}
			if err != nil || got != want || len(event.Headers) > 0 {
				t.Errorf("%+v, now %q: got %s, %v, %v", old, status, event.Payload, event.Headers, err)
			}
		}
	}
	if version := s.Requests("/v1/invoices/in_0")[0].Header.Get("Stripe-Version"); version != "2025-09-30.clover" {
		t.Errorf("fetched in version %q, not the event's", version)
	}
}

func TestShopifyAndTemplatesKeepTheEventsShape(t *testing.T) {
	s, order := fakeapi.NewShopify(t, hookURL), fakeapi.ShopifyOrder{ID: 820982911946154508, Updated: began}
	s.Put(order)
	s.Grant("read_all_orders")
	preset := open(t, s.URL, "provider: shopify, api: {API}", ToFetch)
	template := open(t, s.URL, customSource+`api: {API, auth: "header:X-Shopify-Access-Token", object: {url: "/admin/api/1/orders/{id}.json", item: order, into: data}}`, ToFetch)
	for _, test := range []struct {
		*Client
		id, body, want string
	}{
		{preset, "", `{"id":820982911946154508}`, order.JSON()},
		{preset, "", `{"id":5}`, `{"id":5,"deleted":true}`},
		{template, "820982911946154508", `{"event_id":"e","data":{}}`, `{"event_id":"e","data":` + order.JSON() + `}`},
		{template, "a/b?c", `{"data":{"id":1}}`, `{"data":{"id":1,"deleted":true}}`},
	} {
		event, err := refetch(t, test.Client, Event{Type: "orders/paid", ObjectID: test.id, Payload: []byte(test.body)})
		if err != nil || string(event.Payload) != test.want || event.Deleted != strings.Contains(test.want, "deleted") {
			t.Errorf("got %s, %v; want %s", event.Payload, err, test.want)
		}
	}
	if len(s.Requests("/admin/api/1/orders/a/b?c.json")) != 1 {
		t.Error("an ID changed the shape of the URL")
	}
}

func TestTheKeyGoesToTheConfiguredAddressOnly(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another server was asked for %s", r.URL) }))
	defer other.Close()
	s := fakeapi.NewStripe(t)
	c := open(t, s.URL, stripeSource+`, reconcile: {types: "v1.*"}`, ToList)
	host := strings.TrimPrefix(other.URL, "http://")
	for _, address := range []string{other.URL + "/v1/x", "//" + host + "/v1/x", s.URL + "@" + host + "/v1/x"} {
		s.Fail(func(w http.ResponseWriter, _ *http.Request) bool {
			return fakeapi.Answer(w, http.StatusOK, fmt.Sprintf(`{"data":[],"next_page_url":%q}`, address))
		})
		_, err := tryList(t, c, newQuery())
		wantError(t, err, "api.url only")
		_, err = refetch(t, c, signedEvent(fmt.Sprintf(`{"related_object":{"url":%q}}`, address)))
		wantError(t, err, "api.url only")
	}
	s.Fail(func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		return true
	})
	_, err := tryList(t, c, newQuery())
	wantError(t, err, "only within api.url")
}

func TestAServersOwnNotFoundPageIsNoDeletion(t *testing.T) {
	s := fakeapi.NewShopify(t, hookURL)
	c := open(t, s.URL, customSource+`api: {API, object: {url: "/tickets/{id}"}}`, ToFetch)
	for body, deleted := range map[string]bool{"<html>No such app</html>": false, "404 page not found\n": false, "": true, `{"error":"gone"}`: true} {
		s.Fail(func(w http.ResponseWriter, _ *http.Request) bool { return fakeapi.Answer(w, http.StatusNotFound, body) })
		event, err := refetch(t, c, Event{ObjectID: "1", Payload: []byte(`{"id":1}`)})
		if event.Deleted != deleted || deleted != (err == nil) {
			t.Errorf("after %q: %s, %v", body, event.Payload, err)
		}
	}
}

func TestAnErrorThatQuotesTheRequestHoldsNoSecret(t *testing.T) {
	s := fakeapi.NewStripe(t)
	s.Fail(func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		return fakeapi.Answer(w, http.StatusBadRequest, fmt.Sprintf(`{"message":"[%s|%s|%s|%s]"}`, r.URL.RawQuery, r.Header.Get("Authorization"), password, r.Header.Get("X-Secret")))
	})
	for auth, want := range map[string]string{"query:k": "[k=[secret]|||[secret]]", "basic": "[|Basic [secret]|[secret]|[secret]]"} {
		c := open(t, s.URL, fmt.Sprintf(`provider: stripe, api: {url: %q, key: "me:c2VjcmV0+/==", auth: %q, headers: {X-Secret: 0ther-s3cret}}`, s.URL, auth), ToFetch)
		_, err := refetch(t, c, signedEvent(paid(1).Webhook()))
		wantError(t, err, want)
	}
}
