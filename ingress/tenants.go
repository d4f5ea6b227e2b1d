package ingress

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/providers/tenants"
)

var (
	missingTenant      = &refusal{http.StatusNotFound, "missing_tenant", "this source's webhooks go to /webhooks/<source>/<tenant>", true}
	unknownTenant      = &refusal{http.StatusNotFound, "unknown_tenant", "the source has no such tenant", false}
	tenantsUnavailable = &refusal{http.StatusServiceUnavailable, "tenants_unavailable", "not stored: the tenant cannot be looked up now; send it again", false}
	tenantUnreadable   = &refusal{http.StatusServiceUnavailable, "tenant_unreadable", "not stored: the tenant's secrets cannot be used; send it again", false}
	tenantBusy         = &refusal{http.StatusServiceUnavailable, "tenant_busy", "not stored: the tenant has too many requests open; send it again", false}
)

var errTenantsNotLoaded = errors.New("the tenants have not been read from Kafka, and there is no local copy of them")

// attachTenants gives each new endpoint whose source has tenants its part of the directory.
func (in *Ingress) attachTenants(set *sourceSet) (err error) {
	for _, e := range set.endpoints {
		if e.Tenants() == nil || e.tenants != nil {
			continue
		}
		e.tenants, err = in.directory.Of(e.StableName(), e.Tenants())
		if err != nil {
			return err
		}
	}
	return nil
}

// checkTenant refuses a path that lacks its tenant. It names a known tenant in the delivery's row.
func (e *endpoint) checkTenant(d *delivery) *refusal {
	switch {
	case e.tenants != nil && d.tenant == "":
		return missingTenant
	case e.tenants != nil && e.tenants.Has(d.tenant):
		d.row.Tenant = d.tenant
	}
	return nil
}

// chooseSource sets the source that verifies a request. It is called once the body is read, so that a slow
// upload cannot outlast its tenant or its secret.
func (in *Ingress) chooseSource(ctx context.Context, e *endpoint, d *delivery) *refusal {
	if e.tenants == nil {
		d.source = e.Source
		return nil
	}
	var err error
	d.tenantSource, err = e.tenants.Source(ctx, e.Source, d.tenant)
	switch {
	case err == nil:
		d.source, d.row.Tenant = &d.tenantSource, d.tenant
		return nil
	case errors.Is(err, tenants.ErrUnknown):
		return unknownTenant
	case errors.Is(err, tenants.ErrUnavailable):
		return tenantsUnavailable
	}
	e.failures.Do(func() {
		in.log.Error("a tenant's secrets cannot be used, so its requests get 503", "source", e.Name, "tenant", d.tenant, "error", err)
	})
	return tenantUnreadable
}

// storeInTurn is [Ingress.storeNew] inside the tenant's share of the ingress.
func (in *Ingress) storeInTurn(e *endpoint, d *delivery) *refusal {
	if e.tenants == nil {
		return in.storeNew(e, d)
	}
	id, size := tenants.ID{Source: e.Name, Tenant: d.tenant}, len(d.raw.bytes)+len(d.inflated.bytes)
	began := time.Now()
	if !in.tenantLimiter.enter(id, size, in.cfg.StoreTimeout/4) {
		return tenantBusy
	}
	defer in.tenantLimiter.leave(id, size)
	d.queued = time.Since(began)
	return in.storeNew(e, d)
}

var (
	tenantCount = prometheus.NewDesc("hookline_ingress_tenants",
		"A source's tenants, by the key that encrypted them: current, old or missing.", []string{"source", "key"}, nil)
	tenantsCurrent = prometheus.NewDesc("hookline_ingress_tenants_current",
		"1 normally, and 0 while changes to a source's tenants cannot be read from Kafka. The last known tenants stay in use.", []string{"source"}, nil)
)

// collectTenants has the same few series however many tenants there are.
func (in *Ingress) collectTenants(out chan<- prometheus.Metric) {
	for name, e := range in.endpoints() {
		if e.tenants == nil {
			continue
		}
		for state, count := range e.tenants.Count() {
			out <- prometheus.MustNewConstMetric(tenantCount, prometheus.GaugeValue, float64(count), name, string(state))
		}
		current := 0.0
		if in.directory.Current() {
			current = 1
		}
		out <- prometheus.MustNewConstMetric(tenantsCurrent, prometheus.GaugeValue, current, name)
	}
}
