package console

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hookline/hookline/sinks/analytics"
)

var errNoAnswer = errors.New("no answer from Kafka yet")

// ranges give each chart 60 to 100 steps. A period starts at the multiple of start before it, as its sums do.
var ranges = map[string]struct{ span, step, start time.Duration }{
	"15m": {15 * time.Minute, 10 * time.Second, time.Minute},
	"1h":  {time.Hour, time.Minute, time.Minute},
	"6h":  {6 * time.Hour, 5 * time.Minute, 5 * time.Minute},
	"24h": {24 * time.Hour, 15 * time.Minute, 5 * time.Minute},
	"7d":  {7 * 24 * time.Hour, 2 * time.Hour, time.Hour},
}

// Overview is the first page. It has what each service can give while the other is down.
type Overview struct {
	Since    time.Time             `json:"since"`
	Until    time.Time             `json:"until"`
	Standing *Standing             `json:"standing,omitempty" doc:"From Kafka"`
	Samples  []Sample              `json:"samples" doc:"From ClickHouse. While that is down, those since this process started"`
	Traffic  *analytics.Traffic    `json:"traffic,omitempty" doc:"From ClickHouse"`
	Changes  []analytics.ChangeRow `json:"changes,omitempty" doc:"From ClickHouse, newest first"`
	Missing  Missing               `json:"missing"`
}

// Done is the answer to an action.
type Done struct {
	Count int `json:"count" doc:"How many things were acted on. It is 0 if an earlier request had done all"`
}

func (c *Console) routeOverview() {
	route(c, view, get("/api/overview", "getOverview", "Charts, processors and alerts"), c.overview)
	route(c, view, get("/api/status", "getStatus", "Processors and firing alerts, from Kafka alone"),
		func(ctx context.Context, _ *struct{}) (*Standing, error) { return c.snapshot(ctx) })
}

func (c *Console) overview(ctx context.Context, in *struct {
	Range string `query:"range" enum:"15m,1h,6h,24h,7d" default:"15m"`
}) (Overview, error) {
	chosen, now := ranges[in.Range], time.Now()
	o := Overview{Since: now.Add(-chosen.span).Truncate(chosen.start), Until: now}
	var stored []analytics.StatusSample
	kafkaErr, clickHouseErr := queryBoth(ctx, func(ctx context.Context) (err error) {
		o.Standing, err = c.snapshot(ctx)
		return err
	}, func(ctx context.Context) error {
		traffic, err := c.history.Traffic(ctx, o.Since, now, chosen.step)
		if err != nil {
			return err
		}
		traffic.Sources = withQuietSources(traffic.Sources, c.pipeline.Sources)
		o.Traffic = &traffic
		const marked = 50 // more marks than this would hide a chart
		o.Changes, err = c.history.PipelineChanges(ctx, o.Since, now, marked)
		if err != nil {
			return err
		}
		stored, err = c.history.StatusSamples(ctx, o.Since, chosen.step)
		return err
	})
	o.Samples, o.Missing = c.sampler.steps(stored, o.Since, chosen.step), Missing{errorText(kafkaErr), errorText(clickHouseErr)}
	return o, nil
}

// withQuietSources adds a row for each configured source that has none. The rows are in the order of their names.
func withQuietSources(loads []analytics.SourceLoad, configured []string) []analytics.SourceLoad {
	for _, name := range configured {
		place, listed := slices.BinarySearchFunc(loads, name, func(load analytics.SourceLoad, name string) int { return cmp.Compare(load.Source, name) })
		if !listed {
			loads = slices.Insert(loads, place, analytics.SourceLoad{Source: name})
		}
	}
	return loads
}
