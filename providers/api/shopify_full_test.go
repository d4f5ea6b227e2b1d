//go:build full

package api

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness/fakeapi"
)

// TestTheQueriesFitShopifysSchemas validates each with the reference implementation of GraphQL, against the
// schemas that Shopify publishes in its own package.
func TestTheQueriesFitShopifysSchemas(t *testing.T) {
	queries := []string{scopesQuery, subscriptionsQuery}
	for _, kind := range shopifyKinds {
		queries = append(queries, kind.objectQuery())
		if kind.list != "" {
			queries = append(queries, kind.listQuery())
		}
	}
	input, _ := json.Marshal(queries) // they are strings
	script, err := filepath.Abs("testdata/validate_queries.cjs")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, command := range [][]string{
		{"npm", "pack", "--silent", "@shopify/dev-mcp@1.16.0"},
		{"tar", "xzf", "shopify-dev-mcp-1.16.0.tgz", "package/dist/data"},
		{"npm", "install", "--silent", "--prefix", ".", "--no-audit", "graphql@16.11.0"},
		{"node", script, "2026-04", "2026-07", "2026-10"},
	} {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir, cmd.Stdin = dir, bytes.NewReader(input)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, output)
		}
	}
}

func TestAListPastShopifysPagingLimitIsReadWhole(t *testing.T) {
	const orders = 26_000
	shop := fakeapi.NewShopify(t, hookURL, "orders/updated")
	for n := range orders {
		order := fakeapi.ShopifyOrder{ID: n + 1, Updated: began.Add(time.Duration(n/30) * time.Second)}
		// The last order of the first search has changed again, which the index does not show yet.
		if order.ID == objectsInSearch {
			order.Lag = time.Minute
			order.Updated = order.Updated.Add(order.Lag)
		}
		shop.Put(order)
	}
	plan, err := newApp(t, shop, fakeapi.ClientSecret, ToList).Plan(t.Context(), newQuery())
	if err != nil {
		t.Fatal(err)
	}
	listed := map[string]bool{}
	err = plan.Listings[0](t.Context(), func(found []Found, _ float64) error {
		for _, one := range found {
			listed[one.ObjectID] = true
		}
		return nil
	})
	if err != nil || len(listed) != orders {
		t.Errorf("listed %d: %v", len(listed), err)
	}
}
