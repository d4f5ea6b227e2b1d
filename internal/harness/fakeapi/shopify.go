package fakeapi

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

// ShopifyOrder is an order as it stands.
type ShopifyOrder struct {
	ID      int
	Updated time.Time
	Closed  bool
}

// JSON is the order in a webhook and in the REST API, with the shop's own offset from UTC.
func (o ShopifyOrder) JSON() string {
	return fmt.Sprintf(`{"id":%d,"closed":%t,"updated_at":%q}`, o.ID, o.Closed, o.Updated.In(time.FixedZone("", -5*3600)).Format(time.RFC3339))
}

// Shopify serves one shop's orders and webhook subscriptions, as the REST Admin API does.
type Shopify struct {
	Server
	orders map[int]ShopifyOrder
	topics []string
}

// NewShopify serves until the test ends. Its subscriptions deliver to address.
func NewShopify(t testing.TB, address string, topics ...string) *Shopify {
	s, mux := &Shopify{orders: map[int]ShopifyOrder{}, topics: topics}, http.NewServeMux()
	mux.HandleFunc("GET /admin/api/{version}/orders.json", s.list)
	mux.HandleFunc("GET /admin/api/{version}/orders/{file}", func(w http.ResponseWriter, r *http.Request) {
		if order, found := s.orders[number(strings.TrimSuffix(r.PathValue("file"), ".json"), 0)]; found {
			fmt.Fprintf(w, `{"order":%s}`, order.JSON())
		} else {
			Answer(w, http.StatusNotFound, `{"errors":"Not Found"}`)
		}
	})
	mux.HandleFunc("GET /admin/api/{version}/webhooks.json", func(w http.ResponseWriter, _ *http.Request) {
		items := []string{`{"topic":"products/update","address":"https://other.example.com/hook"}`}
		for _, topic := range s.topics {
			items = append(items, fmt.Sprintf(`{"topic":%q,"address":%q}`, topic, address))
		}
		fmt.Fprintf(w, `{"webhooks":[%s]}`, strings.Join(items, ","))
	})
	s.start(t, func(r *http.Request) bool { return r.Header.Get("X-Shopify-Access-Token") == Key }, mux)
	return s
}

// Put creates or changes orders.
func (s *Shopify) Put(orders ...ShopifyOrder) {
	s.locked(func() {
		for _, order := range orders {
			s.orders[order.ID] = order
		}
	})
}

// Subscribe replaces the subscriptions.
func (s *Shopify) Subscribe(topics ...string) { s.locked(func() { s.topics = topics }) }

func (s *Shopify) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	limit := min(number(query.Get("limit"), 50), 250)
	if query.Has("page_info") { // it holds the filters, which may not be given again
		if len(query) > 2 {
			Answer(w, http.StatusBadRequest, `{"errors":"page_info cannot go with a filter"}`)
			return
		}
		query, _ = url.ParseQuery(query.Get("page_info"))
	}
	from, _ := time.Parse(time.RFC3339, query.Get("updated_at_min"))
	to, unbounded := time.Parse(time.RFC3339, query.Get("updated_at_max"))
	var items []string
	after := number(query.Get("last"), 0)
	for _, id := range slices.Sorted(maps.Keys(s.orders)) {
		order := s.orders[id]
		if at := order.Updated.Truncate(time.Second); id <= after || at.Before(from) || unbounded == nil && at.After(to) || order.Closed && query.Get("status") != "any" {
			continue
		}
		if len(items) == limit {
			w.Header().Set("Link", fmt.Sprintf(`<%s/first>; rel="previous", <%[1]s%s?limit=%d&page_info=%s>; rel="next"`, s.URL, r.URL.Path, limit, url.QueryEscape(query.Encode())))
			break
		}
		items = append(items, order.JSON())
		query.Set("last", fmt.Sprint(id))
	}
	fmt.Fprintf(w, `{"orders":[%s]}`, strings.Join(items, ","))
}
