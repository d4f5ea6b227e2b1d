package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/providers/tenants"
)

const (
	tenantsKey = "bench-key-bench-key-bench-key-bench-key"
	shopsEntry = ", shops: {provider: stripe, tenants: {keys: [" + tenantsKey + "]}}"
)

var shopsTenants = &providers.TenantsConfig{Keys: []setting.Secret{tenantsKey}}

// shopsSource is the source that has tenants.
func shopsSource() (*providers.Source, error) {
	return providers.NewSource("shops", providers.Config{Provider: "stripe", Tenants: shopsTenants})
}

func (tb *testbed) storeTenants(ctx context.Context, all ...tenants.Tenant) error {
	set, err := tenants.NewDirectory(tb.cluster, slog.Default()).Of("shops", shopsTenants)
	if err != nil {
		return err
	}
	return set.Put(ctx, all...)
}

// tenantsRow compares an ingress that has 100,000 Stripe tenants with one that has one Stripe source. Each
// gets as many events as there are tenants, and with tenants every event is another's.
func tenantsRow(ctx context.Context, tb *testbed) (comparison, error) {
	bodies, err := stripeBodies(tb)
	if err != nil {
		return nil, err
	}
	shops, err := tb.putTenants(ctx, tb.scaled(100_000))
	if err != nil {
		return nil, err
	}
	tb.runs = cmp.Or(tb.runs, 9) // each rate moves by a third between runs
	server := func(name, sources string, requests func(address string, count int) (*blast, error)) candidate {
		return candidate{name, func(ctx context.Context) ([]measurement, error) {
			tb.sources = sources
			return tb.startAndStore(ctx, len(shops.all), requests)
		}}
	}
	return comparison{
		server("tenants", shopsEntry, func(address string, count int) (*blast, error) {
			return shops.requests(bodies, address, count)
		}),
		server("one source", "", func(address string, count int) (*blast, error) {
			return stripeRequests(bodies, address, signingSecret, count)
		}),
	}.warmedFor(ctx, time.Duration(tb.scale*float64(30*time.Second)))
}

// storedTenants are the tenants of the source shops.
type storedTenants struct {
	source *providers.Source
	all    []tenants.Tenant
}

// putTenants gives each tenant a secret and an API key as long as Stripe's.
func (tb *testbed) putTenants(ctx context.Context, count int) (shops storedTenants, err error) {
	shops.source, err = shopsSource()
	if err != nil {
		return shops, err
	}
	for i := range count {
		shops.all = append(shops.all, tenants.Tenant{
			Name:    fmt.Sprintf("acct_%016d", i),
			Secrets: []setting.Secret{setting.Secret(fmt.Sprintf("whsec_%032d", i))},
			API:     &tenants.API{Key: setting.Secret(fmt.Sprintf("bench_%0101d", i))},
		})
	}
	return shops, tb.storeTenants(ctx, shops.all...)
}

// requests makes one new event for each of count tenants, in a random order.
func (s storedTenants) requests(bodies [][]byte, address string, count int) (*blast, error) {
	v, batch := &blast{address: address}, rand.Uint64()
	for _, i := range rand.Perm(len(s.all))[:count] {
		own, err := s.source.ForTenant(s.all[i].Name, s.all[i].Secrets)
		if err != nil {
			return nil, err
		}
		if err := v.addStripeEvent(&own, bodies, batch, i); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// startAndStore times an ingress's start, to when it is ready, and then measures it storing count events.
func (tb *testbed) startAndStore(ctx context.Context, count int, requests func(address string, count int) (*blast, error)) ([]measurement, error) {
	began := time.Now()
	server, address, err := tb.readyIngress(ctx)
	if err != nil {
		return nil, err
	}
	defer server.end()
	start := measurement{"start s", time.Since(began).Seconds()}
	var measurements []measurement
	for _, count := range []int{max(count/10, 1), count} { // the first warms the broker and the connections
		v, err := requests(address, count)
		if err != nil {
			return nil, err
		}
		measurements, err = tb.stores(ctx, server, v)
		if err != nil {
			return nil, err
		}
	}
	return append(measurements, start), nil
}
