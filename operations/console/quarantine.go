package console

import (
	"context"

	"github.com/hookline/hookline/internal/quarantinelog"
	"github.com/hookline/hookline/operations"
)

// QuarantinePage counts the refused requests that wait. It holds nothing that they sent, since none is verified.
type QuarantinePage struct {
	Requests int                         `json:"requests" doc:"In all groups"`
	Groups   []quarantinelog.Quarantined `json:"groups" doc:"By source and tenant, with the most requests first"`
	More     int                         `json:"more_groups" doc:"How many groups beyond the limit are left out"`
	Sources  []QuarantineAdvice          `json:"sources"`
}

// QuarantineAdvice says what waits for one source, and what to do.
type QuarantineAdvice struct {
	Source   string `json:"source"`
	Requests int    `json:"requests"`
	Summary  string `json:"summary"`
	Advice   string `json:"advice"`
}

// QuarantineChoice names the requests to discard.
type QuarantineChoice struct {
	Source string `json:"source" minLength:"1"`
	Tenant string `json:"tenant,omitempty"`
	DryRun bool   `json:"dry_run,omitempty" doc:"Only count what matches"`
}

type quarantineQuery struct {
	Source string `query:"source"`
	Tenant string `query:"tenant"`
	Limit  int    `query:"limit" minimum:"0" maximum:"10000" default:"200"`
}

func (c *Console) routeQuarantine() {
	index := quarantinelog.NewIndex(c.pipeline.Cluster)
	c.routeSourceList(index)
	report := func(ctx context.Context, source, tenant string) (quarantinelog.Report, error) {
		report, err := index.Report(ctx, c.inst.Sources, quarantinelog.Owner{Source: source, Tenant: tenant})
		return report, operations.ExplainMissingTopic(err)
	}
	route(c, view, get("/api/quarantine", "listQuarantine", "The refused requests that wait for the right secret, from Kafka alone"),
		func(ctx context.Context, in *quarantineQuery) (QuarantinePage, error) {
			found, err := report(ctx, in.Source, in.Tenant)
			shown := min(len(found.Groups), in.Limit)
			page := QuarantinePage{Requests: found.Total().Requests, Groups: found.Groups[:shown], More: len(found.Groups) - shown, Sources: []QuarantineAdvice{}}
			for _, sum := range found.BySource() {
				page.Sources = append(page.Sources, QuarantineAdvice{Source: sum.Source, Requests: sum.Requests, Summary: sum.Describe(), Advice: sum.Advice()})
			}
			return page, err
		})
	route(c, operate, post("/api/quarantine/discard", "discardQuarantine", "Drop quarantined requests, so that no secret can release them"),
		func(ctx context.Context, in *struct{ Body QuarantineChoice }) (Done, error) {
			found, err := report(ctx, in.Body.Source, in.Body.Tenant)
			if err == nil && !in.Body.DryRun {
				err = found.Discard(ctx, c.inst.Cluster, c.inst.Sources, in.Body.Tenant, operator(ctx).Name)
			}
			return Done{found.Total().Requests}, err
		})
}
