package console

import (
	"context"

	"github.com/hookline/hookline/sinks/analytics"
)

func (c *Console) routeCoverage() {
	route(c, view, get("/api/coverage", "getCoverage", "The types that no processor takes, and the patterns that match no event"),
		func(ctx context.Context, _ *struct{}) (analytics.Coverage, error) {
			selections := map[string]analytics.Selection{}
			for name, cfg := range c.pipeline.Processors {
				selections[name] = analytics.Selection{Sources: cfg.Sources, Types: cfg.Types}
			}
			return c.history.Coverage(ctx, selections)
		})
}
