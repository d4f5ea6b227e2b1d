package analytics

import (
	"context"
	"time"

	"github.com/hookline/hookline/schemas"
)

// PipelineChanges is [History.Changes] without the reads of personal data, which explain no step in a chart.
func (h History) PipelineChanges(ctx context.Context, since, until time.Time, limit int) ([]ChangeRow, error) {
	return h.changes(ctx, since, until, sql("AND kind NOT IN (?, ?, ?, ?) ORDER BY at DESC LIMIT ?",
		string(schemas.ChangeReadPayload), string(schemas.ChangeReadAnswers), string(schemas.ChangeExport), string(schemas.ChangeListen), limit))
}
