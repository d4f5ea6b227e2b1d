package commands

import (
	"context"
	"errors"
	"fmt"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/tracing/otlp"
	"github.com/hookline/hookline/operations/doctor"
)

// needsTracing is for the roles that make spans. The others do not need the collector's credentials.
var needsTracing = setting.NeedsOf[otlp.Config]("tracing")

func checkTracing(cfg *config.Config) error {
	if !cfg.Traces() {
		return nil
	}
	err := otlp.Check(cfg.Tracing)
	if errors.Is(err, otlp.ErrVariable) {
		return err
	}
	return cfg.Locate("tracing", err)
}

// collectorProbe reads the tracing section by itself, so that doctor still runs where the collector's secret is not set.
func collectorProbe(cfg *config.Config) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		var section otlp.Config
		if err := cfg.File().Decode("tracing", &section); err != nil {
			return "", fmt.Errorf("%w: %w", doctor.ErrTracingUnknown, err)
		}
		return otlp.Probe(ctx, section)
	}
}
