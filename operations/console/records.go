package console

import (
	"cmp"
	"context"
	"time"

	"github.com/hookline/hookline/sinks/analytics"
)

func (c *Console) routeRecords() {
	route(c, view, get("/api/changes", "listChanges", "Operators' actions, alerts, breakers and starts, newest first"), func(ctx context.Context, in *struct {
		Until time.Time `query:"until"`
		After time.Time `query:"after" doc:"Lists the earliest changes from this time on, and not the latest"`
		Limit int       `query:"limit" minimum:"1" maximum:"1000" default:"200"`
	}) ([]analytics.ChangeRow, error) {
		// Another machine's clock may be ahead.
		until := cmp.Or(in.Until, time.Now().Add(time.Hour))
		if !in.After.IsZero() {
			return c.history.EarliestChanges(ctx, in.After, until, in.Limit)
		}
		return c.history.Changes(ctx, time.Unix(0, 0), until, in.Limit)
	})
	route(c, view, get("/api/reconciles", "listReconciles", "The reconciler's cursors and runs"), c.reconciles)
}
