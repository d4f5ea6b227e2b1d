package spec

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// Start is where a processor with no state begins. The zero value is the moment at which a role
// first saw it in the config.
type Start struct {
	earliest, latest bool
	at               time.Time
}

// UnmarshalText reads earliest, latest, a date or a time.
func (s *Start) UnmarshalText(text []byte) error {
	*s = Start{earliest: string(text) == "earliest", latest: string(text) == "latest"}
	if s.earliest || s.latest {
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", time.DateOnly} {
		if at, err := time.Parse(layout, string(text)); err == nil {
			s.at = at
			return nil
		}
	}
	return fmt.Errorf("%q is not a start: write earliest, latest, a date in UTC (2026-03-01) or a time with its zone (2026-03-01T09:30:00Z)", text)
}

// Time is the start if the config gives it as one, and otherwise the zero time.
func (s Start) Time() time.Time { return s.at }

// ErrNoStart is the error of [Start.Locate] for a processor with the default start that no role has seen yet.
var ErrNoStart = errors.New("the control topic has no start")

// Locate gives the moment and the offsets at which a processor with no state would begin now.
func (s Start) Locate(ctx context.Context, cluster *kafka.Cluster, facts kafka.Facts, processor string) (start schemas.Start, err error) {
	switch events := cluster.Topics.Events(); {
	case s.earliest:
		start.Offsets, err = cluster.Starts(ctx, events)
	case s.latest:
		start.At = time.Now()
		start.Offsets, err = cluster.Ends(ctx, events)
	case !s.at.IsZero():
		start.At = s.at
		// A record is written after it is received, but perhaps by a slower clock.
		start.Offsets, err = cluster.OffsetsAt(ctx, events, s.at.Add(-time.Minute))
	default:
		var known bool
		start, known, err = kafka.StartOf(facts, processor)
		if err == nil && !known {
			err = fmt.Errorf("%w for processor %s: run hookline migrate", ErrNoStart, processor)
		}
	}
	return start, err
}

// Since is the time from before which a processor takes no reconciled event, as far as its config
// and the control topic tell. One that no role has seen yet would start now.
func (s Start) Since(facts kafka.Facts, processor string) (time.Time, error) {
	if s.earliest || !s.at.IsZero() {
		return s.at.Truncate(time.Second), nil
	}
	start, known, err := kafka.StartOf(facts, processor)
	if !known {
		start.At = time.Now()
	}
	return start.At.Truncate(time.Second), err
}

// Shortfall tells what a processor with no state would miss if it began now. It is nil unless the
// start is a time, and Kafka has deleted events from after it.
func (s Start) Shortfall(ctx context.Context, cluster *kafka.Cluster) (*schemas.Shortfall, error) {
	if s.at.IsZero() {
		return nil, nil
	}
	return cluster.Shortfall(ctx, s.at, time.Time{})
}
