package console

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/operations/tenancy"
)

// TenantRequest names a tenant.
type TenantRequest struct {
	Source string `path:"source" maxLength:"100"`
	Tenant string `path:"tenant"`
}

type listTenantsRequest struct {
	Source string `path:"source" maxLength:"100"`
	After  string `query:"after" doc:"Only tenants whose names sort after this"`
	Limit  int    `query:"limit" minimum:"1" maximum:"10000" default:"1000"`
}

type putTenantRequest struct {
	TenantRequest
	DryRun bool `query:"dry_run" doc:"Only check the tenant"`
	Body   tenancy.TenantSpec
}

type deleteTenantRequest struct {
	TenantRequest
	DryRun bool `query:"dry_run" doc:"Only show the tenant"`
}

type rekeyTenantsRequest struct {
	Source string `path:"source" maxLength:"100"`
	DryRun bool   `query:"dry_run" doc:"Only count"`
}

const putTenantID = "putTenant"

func (c *Console) routeTenants() {
	const all, one = "/api/sources/{source}/tenants", "/api/sources/{source}/tenants/{tenant}"
	route(c, view, get(all, "listTenants", "A source's tenants, by name"), c.listTenants)
	route(c, view, get(one, "getTenant", "One tenant, without its secrets"), c.getTenant)
	route(c, operate, huma.Operation{Method: http.MethodPut, Path: one, OperationID: putTenantID, Summary: "Add a tenant, or replace its secrets and api"}, c.putTenant)
	route(c, operate, huma.Operation{Method: http.MethodDelete, Path: one, OperationID: "deleteTenant", Summary: "Delete a tenant, and refuse its requests"}, c.deleteTenant)
	route(c, operate, post(all+"/rekey", "rekeyTenants", "Encrypt every tenant with the first of tenants.keys"), c.rekeyTenants)
}

// hideTenantBody keeps the library from quoting a refused tenant, with its secrets, in the answer.
// It does the same for the values of an erasure.
func hideTenantBody(ctx huma.Context, _ string, answer any) (any, error) {
	if refusal, is := answer.(*huma.ErrorModel); is && (ctx.Operation().OperationID == putTenantID || ctx.Operation().Path == erasuresPath) {
		for _, detail := range refusal.Errors {
			detail.Value = nil
		}
	}
	return answer, nil
}

func (c *Console) listTenants(ctx context.Context, in *listTenantsRequest) (tenancy.TenantPage, error) {
	source, err := c.pipeline.Tenants.Get(in.Source)
	if err != nil {
		return tenancy.TenantPage{}, err
	}
	return source.List(ctx, in.After, in.Limit)
}

func (c *Console) getTenant(ctx context.Context, in *TenantRequest) (tenancy.TenantInfo, error) {
	source, err := c.pipeline.Tenants.Get(in.Source)
	if err != nil {
		return tenancy.TenantInfo{}, err
	}
	return source.Get(ctx, in.Tenant)
}

func (c *Console) putTenant(ctx context.Context, in *putTenantRequest) (tenancy.TenantInfo, error) {
	source, err := c.pipeline.Tenants.Get(in.Source)
	if err != nil {
		return tenancy.TenantInfo{}, err
	}
	tenant, err := source.Check(in.Tenant, in.Body)
	if err != nil {
		return tenancy.TenantInfo{}, huma.Error422UnprocessableEntity(err.Error())
	}
	if !in.DryRun {
		err = source.Put(ctx, operator(ctx).Name, tenant)
	}
	return source.Preview(tenant), err
}

func (c *Console) deleteTenant(ctx context.Context, in *deleteTenantRequest) (tenancy.TenantInfo, error) {
	source, err := c.pipeline.Tenants.Get(in.Source)
	if err != nil {
		return tenancy.TenantInfo{}, err
	}
	info, err := source.Get(ctx, in.Tenant)
	if err != nil || in.DryRun {
		return info, err
	}
	return info, source.Delete(ctx, operator(ctx).Name, in.Tenant)
}

func (c *Console) rekeyTenants(ctx context.Context, in *rekeyTenantsRequest) (tenancy.KeyCounts, error) {
	source, err := c.pipeline.Tenants.Get(in.Source)
	if err != nil {
		return tenancy.KeyCounts{}, err
	}
	if in.DryRun {
		return source.CountByKey(ctx)
	}
	return source.Rekey(ctx, operator(ctx).Name)
}
