package console

import (
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/operations/control"
)

type forgetSourceRequest struct {
	Name   string `path:"name" minLength:"1" maxLength:"100"`
	DryRun bool   `query:"dry_run" doc:"Only count what is held"`
}

func (c *Console) routeSources() {
	route(c, operate, post("/api/sources/{name}/forget", "forgetSource", "Stop holding the events of a source that is gone from the config"), c.forgetSource)
}

func (c *Console) forgetSource(ctx context.Context, in *forgetSourceRequest) (held control.HeldTotals, err error) {
	if in.DryRun {
		held, err = control.CheckForgetSource(ctx, c.inst, in.Name)
	} else {
		held, err = control.ForgetSource(ctx, c.inst, in.Name, operator(ctx).Name)
	}
	if errors.Is(err, control.ErrSourceInConfig) {
		return held, huma.Error409Conflict(err.Error())
	}
	return held, err
}
