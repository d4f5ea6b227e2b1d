package alerts

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/ops"
	"github.com/hookline/hookline/schemas"
)

const (
	// The sink reports every 5 s, and a killed one is replaced in about 10.
	sinkSilence = 30 * time.Second
	// Past this lag, a rule would take missing rows for missing traffic.
	trustedLag = time.Minute
)

// round is one pass over the rules. What several of them need is read once.
type round struct {
	*Alerts
	now time.Time
	// statuses comes from Kafka alone.
	statuses func() ([]ops.Status, error)
	// analytics says whether ClickHouse has what happened.
	analytics func() (analyticsState, error)
}

type analyticsState struct {
	// fault says why nothing is being recorded, if so.
	fault string
	lag   time.Duration
}

func (a *Alerts) newRound(ctx context.Context, now time.Time) *round {
	return &round{
		Alerts: a, now: now,
		statuses:  sync.OnceValues(func() ([]ops.Status, error) { return a.ops.Status(ctx) }),
		analytics: sync.OnceValues(func() (analyticsState, error) { return a.readAnalytics(ctx, now) }),
	}
}

func (a *Alerts) readAnalytics(ctx context.Context, now time.Time) (state analyticsState, err error) {
	if err := a.db.Check(ctx); err != nil {
		return analyticsState{fault: "ClickHouse is down: " + err.Error()}, nil
	}
	return readSink(ctx, a.cluster, now)
}

// SinkState says why the sink is not writing to ClickHouse, if it is not, and how far behind it is.
func SinkState(ctx context.Context, cluster *kafka.Cluster) (fault string, lag time.Duration, err error) {
	state, err := readSink(ctx, cluster, time.Now())
	return state.fault, state.lag, err
}

func readSink(ctx context.Context, cluster *kafka.Cluster, now time.Time) (state analyticsState, err error) {
	offsets, err := cluster.Admin.FetchOffsets(ctx, cluster.Topics.JobGroup(schemas.SinkJob))
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return state, fmt.Errorf("read the sink's offsets: %w", err)
	}
	var reported time.Time
	for _, topic := range offsets.Partitions().Topics() {
		status, _ := schemas.ParsePartitionStatus(offsets[topic][0].Metadata)
		if status.At.After(reported) {
			reported = status.At
		}
		if !status.OldestWaiting.IsZero() {
			state.lag = max(state.lag, status.At.Sub(status.OldestWaiting))
		}
		if status.Stopped != "" {
			state.fault = fmt.Sprintf("the sink cannot copy %s to ClickHouse: %s", topic, status.Stopped)
		}
	}
	if now.Sub(reported) > sinkSilence {
		state.fault = "no sink is writing to ClickHouse: start the sink role"
	}
	return state, nil
}

// brief writes a duration as people do: 10m, 1h30m.
func brief(d time.Duration) string {
	text := strings.Replace(d.Round(time.Second).String(), "m0s", "m", 1)
	return strings.Replace(text, "h0m", "h", 1)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
