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
	// Lag is how long before Updated the search's index last saw the order.
	Lag    time.Duration
	Closed bool
	// Fields are more members of its document in the GraphQL API, each after a comma.
	Fields string
}

// JSON is the order in a webhook and in the REST API, with the shop's own offset from UTC.
func (o ShopifyOrder) JSON() string {
	return fmt.Sprintf(`{"id":%d,"closed":%t,"updated_at":%q}`, o.ID, o.Closed, o.Updated.In(time.FixedZone("", -5*3600)).Format(time.RFC3339))
}

// Shopify serves one shop's orders and webhook subscriptions, as the REST and GraphQL Admin APIs do.
type Shopify struct {
	Server
	orders  map[int]ShopifyOrder
	topics  []string
	address string
	scopes  []string
	// granted counts the tokens that were given out. Only the last is taken, unless it is revoked.
	granted   int
	revoked   bool
	tokenLife time.Duration
}

// ClientSecret is the secret of the shop's app.
const ClientSecret = "shpss_ofTheFakeShopsApp"

const tokenPath = "/admin/oauth/access_token"

// NewShopify serves until the test ends. Its subscriptions deliver to address.
func NewShopify(t testing.TB, address string, topics ...string) *Shopify {
	s, mux := &Shopify{orders: map[int]ShopifyOrder{}, topics: topics, address: address, scopes: []string{"read_orders"}, tokenLife: 24 * time.Hour}, http.NewServeMux()
	mux.HandleFunc("POST "+tokenPath, s.grantToken)
	mux.HandleFunc("POST /admin/api/{version}/graphql.json", s.graphQL)
	mux.HandleFunc("GET /admin/oauth/access_scopes.json", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"access_scopes":%s}`, s.scopeList()) })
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
	s.start(t, s.authorized, mux)
	return s
}

func (s *Shopify) authorized(r *http.Request) bool {
	token := r.Header.Get("X-Shopify-Access-Token")
	return r.URL.Path == tokenPath || token == Key || token == fmt.Sprint("shpat_", s.granted) && !s.revoked
}

func (s *Shopify) grantToken(w http.ResponseWriter, r *http.Request) {
	if secret := r.PostFormValue("client_secret"); secret != ClientSecret || r.PostFormValue("grant_type") != "client_credentials" {
		Answer(w, http.StatusBadRequest, fmt.Sprintf(`{"error":"invalid_client %s"}`, secret))
		return
	}
	s.granted, s.revoked = s.granted+1, false
	fmt.Fprintf(w, `{"access_token":"shpat_%d","scope":%q,"expires_in":%.0f}`, s.granted, strings.Join(s.scopes, ","), s.tokenLife.Seconds())
}

// RevokeToken ends the token that was granted last, and sets how long the next ones say that they last.
func (s *Shopify) RevokeToken(life time.Duration) {
	s.locked(func() { s.revoked, s.tokenLife = true, life })
}

// Grant gives the app one more scope.
func (s *Shopify) Grant(scope string) { s.locked(func() { s.scopes = append(s.scopes, scope) }) }

func (s *Shopify) scopeList() string {
	return `[{"handle":"` + strings.Join(s.scopes, `"},{"handle":"`) + `"}]`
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
