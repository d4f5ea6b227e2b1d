package console

import (
	"context"

	"github.com/hookline/hookline/sinks/analytics"
)

// TenantHealthPage is the tenants that match, the worst first.
type TenantHealthPage struct {
	Tenants []analytics.TenantHealth `json:"tenants"`
	More    bool                     `json:"more" doc:"More match than the limit"`
}

type tenantHealthQuery struct {
	Source string `query:"source" maxLength:"100"`
	Tenant string `query:"tenant" maxLength:"2000"`
	Status string `query:"status" enum:"refused,failing,silent,ok" doc:"Without this or a tenant, all that are not ok"`
	Limit  int    `query:"limit" minimum:"1" maximum:"10000" default:"200"`
}

func (c *Console) routeTenantHealth() {
	route(c, view, get("/api/tenant-health", "listTenantHealth", "The tenants that are refused, fail or have gone silent"),
		func(ctx context.Context, in *tenantHealthQuery) (TenantHealthPage, error) {
			found, err := c.history.Tenants(ctx, analytics.TenantSearch{Source: in.Source, Tenant: in.Tenant, Status: in.Status, Limit: in.Limit + 1})
			return TenantHealthPage{Tenants: found[:min(len(found), in.Limit)], More: len(found) > in.Limit}, err
		})
}
