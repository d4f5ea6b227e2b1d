package console

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// Reconciles is how far each source is reconciled, and the latest runs.
type Reconciles struct {
	Sources []ReconciledSource        `json:"sources" doc:"From Kafka and the config, by name"`
	Cursors map[string]schemas.Cursor `json:"cursors,omitempty" doc:"From Kafka, by source, as the reconciler stores them"`
	Runs    []schemas.ReconcileRun    `json:"runs" doc:"From ClickHouse, newest first"`
	Missing Missing                   `json:"missing"`
}

// ReconciledSource is a source that is reconciled, or once was.
type ReconciledSource struct {
	Source    string                `json:"source"`
	Scheduled bool                  `json:"scheduled" doc:"The config has its reconcile section"`
	Through   time.Time             `json:"through,omitzero"`
	LastRun   time.Time             `json:"last_run,omitzero" doc:"When the last run ended"`
	Due       time.Time             `json:"due,omitzero" doc:"When the next run should begin, if it is scheduled"`
	Running   []schemas.RunUnderWay `json:"running"`
	Error     string                `json:"error,omitempty" doc:"Why the last scheduled run failed"`
	Loss      string                `json:"loss,omitempty" doc:"What could not be recovered"`
	Caveat    string                `json:"caveat,omitempty" doc:"What no run with the source's key can check"`
}

func (c *Console) reconciles(ctx context.Context, in *struct {
	Source string `query:"source"`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}) (Reconciles, error) {
	r := Reconciles{Sources: []ReconciledSource{}, Runs: []schemas.ReconcileRun{}}
	var underWay map[string]schemas.RunUnderWay
	kafkaErr, clickHouseErr := queryBoth(ctx, func(ctx context.Context) error {
		facts, err := c.pipeline.Cluster.Facts(ctx)
		if err != nil {
			return err
		}
		r.Cursors, err = c.cursors(facts)
		if err != nil {
			return err
		}
		underWay, err = kafka.List[schemas.RunUnderWay](facts, schemas.ControlRunUnderWay)
		return err
	}, func(ctx context.Context) error {
		runs, err := c.history.ReconcileRuns(ctx, in.Source, in.Limit)
		r.Runs = append(r.Runs, runs...)
		return err
	})
	if kafkaErr == nil {
		r.Sources = c.reconciledSources(r.Cursors, underWay, r.Runs)
	}
	r.Missing = Missing{errorText(kafkaErr), errorText(clickHouseErr)}
	return r, nil
}

// cursors returns each source's cursor under the name that the source has now.
func (c *Console) cursors(facts kafka.Facts) (map[string]schemas.Cursor, error) {
	byFirstName, err := kafka.List[schemas.Cursor](facts, schemas.ControlCursor)
	cursors := map[string]schemas.Cursor{}
	for name, cursor := range byFirstName {
		if name == c.pipeline.SourceNames.First(name) {
			cursors[c.pipeline.SourceNames.Current(name)] = cursor
		}
	}
	return cursors, err
}

func (c *Console) reconciledSources(cursors map[string]schemas.Cursor, underWay map[string]schemas.RunUnderWay, runs []schemas.ReconcileRun) []ReconciledSource {
	running := map[string][]schemas.RunUnderWay{}
	for _, key := range slices.Sorted(maps.Keys(underWay)) {
		if run := underWay[key]; !run.Expired(time.Now()) {
			run.Source = c.pipeline.SourceNames.Current(run.Source)
			running[run.Source] = append(running[run.Source], run)
		}
	}
	names := slices.Concat(c.pipeline.Reconciled, slices.Collect(maps.Keys(cursors)), slices.Collect(maps.Keys(running)))
	slices.Sort(names)
	sources := []ReconciledSource{}
	for _, name := range slices.Compact(names) {
		cursor := cursors[name]
		source := ReconciledSource{
			Source: name, Scheduled: slices.Contains(c.pipeline.Reconciled, name), Through: cursor.Through, Loss: cursor.Loss, Caveat: cursor.Caveat,
			LastRun: cmp.Or(cursor.FinishedAt, lastFinish(runs, name)), Running: append([]schemas.RunUnderWay{}, running[name]...),
		}
		// A cursor outlives its schedule, and then no run will come to clear these.
		if source.Scheduled {
			source.Due, source.Error = cursor.Due, cursor.Error
		}
		sources = append(sources, source)
	}
	return sources
}

// lastFinish is when a source's latest run ended, or zero. A cursor of an earlier release does not say.
func lastFinish(newestFirst []schemas.ReconcileRun, source string) time.Time {
	for _, run := range newestFirst {
		if run.Source == source {
			return run.FinishedAt
		}
	}
	return time.Time{}
}
