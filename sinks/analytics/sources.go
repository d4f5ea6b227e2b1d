package analytics

import (
	"context"
	"time"
)

// SourceLoads counts each source's requests since a multiple of five minutes, under its current name.
func (h History) SourceLoads(ctx context.Context, since, until time.Time) ([]SourceLoad, error) {
	loads, _, err := h.sourceLoads(ctx, spans(fiveMinutes, since, until))
	return loads, err
}
