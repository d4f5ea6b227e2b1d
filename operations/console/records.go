package console

import (
	"cmp"
	"context"
	"time"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/analytics"
)

// Reconciles is how far each source is reconciled, and the latest runs.
type Reconciles struct {
	Cursors map[string]schemas.Cursor `json:"cursors,omitempty" doc:"From Kafka, by source"`
	Runs    []schemas.ReconcileRun    `json:"runs" doc:"From ClickHouse, newest first"`
	Missing Missing                   `json:"missing"`
}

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

func (c *Console) reconciles(ctx context.Context, in *struct {
	Source string `query:"source"`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}) (Reconciles, error) {
	r := Reconciles{Runs: []schemas.ReconcileRun{}}
	kafkaErr, clickHouseErr := queryBoth(ctx, func(ctx context.Context) error {
		facts, err := c.pipeline.Cluster.Facts(ctx)
		if err != nil {
			return err
		}
		byFirstName, err := kafka.List[schemas.Cursor](facts, schemas.ControlCursor)
		r.Cursors = map[string]schemas.Cursor{}
		for name, cursor := range byFirstName {
			if name == c.pipeline.SourceNames.First(name) {
				r.Cursors[c.pipeline.SourceNames.Current(name)] = cursor
			}
		}
		return err
	}, func(ctx context.Context) error {
		runs, err := c.history.ReconcileRuns(ctx, in.Source, in.Limit)
		r.Runs = append(r.Runs, runs...)
		return err
	})
	r.Missing = Missing{errorText(kafkaErr), errorText(clickHouseErr)}
	return r, nil
}
