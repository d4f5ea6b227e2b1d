package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers/tenants"
	"github.com/hookline/hookline/schemas"
)

// failingTenantRow posts one tenant's backlog while another's million events fail and wait, and then with no such tenant.
func failingTenantRow(_ context.Context, tb *testbed) (candidates comparison, err error) {
	bodies, err := stripeBodies(tb)
	if err != nil {
		return nil, err
	}
	tb.sources = shopsEntry
	good := backlog{count: tb.scaled(300_000), objects: 100_000, bodies: bodies, tenant: "good"}
	for _, count := range []int{tb.scaled(1_000_000), 0} {
		failing := backlog{count: count, objects: count/5 + 1, bodies: bodies, tenant: failingTenant}
		candidates = append(candidates, candidate{fmt.Sprint(count, " failing"), func(ctx context.Context) ([]measurement, error) {
			return tb.besideFailures(ctx, good, failing)
		}})
	}
	return candidates, nil
}

// besideFailures has a processor meet the failing events first. The good ones are written while it is paused, so that
// the ingress takes none of its CPU.
func (tb *testbed) besideFailures(ctx context.Context, good, failing backlog) (measurements []measurement, err error) {
	if err := tb.install(ctx, tb.unique("tenants"), partitions); err != nil {
		return nil, err
	}
	secrets := []setting.Secret{signingSecret}
	if err := tb.storeTenants(ctx, tenants.Tenant{Name: good.tenant, Secrets: secrets}, tenants.Tenant{Name: failing.tenant, Secrets: secrets}); err != nil {
		return nil, err
	}
	if err := failing.ingest(ctx, tb); err != nil {
		return nil, err
	}
	measurements, err = tb.call(ctx, good.count, 0, func(url string) (*program, error) {
		p, err := tb.startHTTPProcessor("app", url, 64)
		if err != nil {
			return nil, err
		}
		err = errors.Join(p.awaitMetric(ctx, "hookline_processor_partitions", partitions), p.awaitMetric(ctx, "hookline_processor_waiting_events", failing.count))
		if err == nil {
			err = errors.Join(kafka.Put(ctx, tb.cluster, schemas.ControlPause+"app", schemas.Pause{}), good.ingest(ctx, tb), tb.cluster.Delete(ctx, schemas.ControlPause+"app"))
		}
		if err != nil {
			p.end()
		}
		return p, err
	})
	_, undeleted := tb.cluster.Admin.DeleteTopics(ctx, tb.cluster.Topics.Events(), tb.cluster.Topics.State("app"))
	return measurements, errors.Join(err, undeleted)
}
