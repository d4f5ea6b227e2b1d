package analytics

import (
	"context"
	"fmt"
	"time"

	"github.com/hookline/hookline/sinks/clickhouse"
)

// StatusSample is a row of status_samples: what only Kafka knows of the pipeline at one time.
type StatusSample struct {
	At              time.Time `ch:"time"`
	LagSeconds      float64   `ch:"lag"`
	OpenDeadLetters uint64    `ch:"letters"`
	FiringAlerts    uint64    `ch:"alerts"`
}

// SaveStatusSamples stores samples. The table keeps the highest values for each time, so a repeat does no harm.
func (h History) SaveStatusSamples(ctx context.Context, samples []StatusSample) error {
	batch, err := h.Conn.PrepareBatch(ctx, "INSERT INTO status_samples (at, lag_seconds, open_dead_letters, firing_alerts)")
	if err != nil {
		return fmt.Errorf("write status_samples: %w", err)
	}
	defer batch.Close()
	for _, s := range samples {
		if err := batch.Append(s.At, s.LagSeconds, s.OpenDeadLetters, s.FiringAlerts); err != nil {
			return fmt.Errorf("write status_samples: %w", err)
		}
	}
	if err := batch.Send(); err != nil {
		return fmt.Errorf("write status_samples: %w", err)
	}
	return nil
}

const unknownTable = 60

// StatusSamples returns the highest values in each step since a time, oldest first. A step with no sample is left out.
func (h History) StatusSamples(ctx context.Context, since time.Time, step time.Duration) ([]StatusSample, error) {
	start, seconds := since.Unix(), int64(step.Seconds())
	samples, err := selectAll[StatusSample](ctx, h, sql(`SELECT toDateTime(? + intDiv(toInt64(at) - ?, ?) * ?) AS time,
		toFloat64(max(lag_seconds)) AS lag, toUInt64(max(open_dead_letters)) AS letters, toUInt64(max(firing_alerts)) AS alerts
		FROM status_samples WHERE at >= ? GROUP BY time ORDER BY time`, start, start, seconds, seconds, since.UTC()))
	if clickhouse.HasCode(err, unknownTable) { // in an upgrade, the console can be ahead of the sink that makes the table
		return nil, nil
	}
	return samples, err
}
