package doctor

import (
	"context"
	"errors"
)

// ErrTracingUnknown marks a tracing section that this process cannot read, as when it lacks the collector's secret.
var ErrTracingUnknown = errors.New("the tracing section cannot be read here")

// tracing only warns, because events do not depend on the collector.
func (e *checker) tracing(ctx context.Context) ([]Finding, error) {
	if e.ProbeCollector == nil {
		return nil, nil
	}
	address, err := e.ProbeCollector(ctx)
	switch {
	case errors.Is(err, ErrTracingUnknown):
		return []Finding{newFinding(Skipped, "%v", err)}, nil
	case err != nil && address == "":
		return []Finding{newFinding(Warn, "%v", err)}, nil
	case err != nil:
		return []Finding{newFinding(Warn, "the collector at %s takes no spans: %v", address, err).
			withFix("check that it runs, that this is its OTLP/HTTP port (usually 4318, not 4317), and tracing.headers. Events are not affected")}, nil
	case address == "":
		return nil, nil
	}
	return orOK(nil, "the collector at %s takes spans", address), nil
}
