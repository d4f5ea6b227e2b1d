package reconciler

import (
	"context"
	"time"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

func (s *Source) cursor(ctx context.Context) (schemas.Cursor, error) {
	if s.tenantCursors != nil {
		cursor, _ := s.tenantCursors.get(s.client.Tenant)
		if cursor.Start.IsZero() { // looking for each tenant's first webhook would read the events topic for each
			cursor.Start = s.tenantPutAt.Truncate(time.Second)
		}
		return cursor, nil
	}
	facts, err := s.cluster.Facts(ctx)
	if err != nil {
		return schemas.Cursor{}, err
	}
	cursor, _, err := kafka.Get[schemas.Cursor](facts, schemas.ControlCursor+s.firstName)
	return cursor, err
}

// changeCursor reads the cursor, applies change and stores it. A command can race with a scheduled run, but
// each writes only a time up to which everything is stored. At worst, a window is read twice.
func (s *Source) changeCursor(ctx context.Context, change func(*schemas.Cursor)) error {
	cursor, err := s.cursor(ctx)
	if err != nil {
		return err
	}
	change(&cursor)
	cursor.Keeps = s.client.Reconcile.Keeps
	if s.tenantCursors != nil {
		return s.tenantCursors.put(ctx, s.client.Tenant, cursor)
	}
	return kafka.Put(ctx, s.cluster, schemas.ControlCursor+s.firstName, cursor)
}

// wait is the time from one run to the next.
func (s *Source) wait(cursor schemas.Cursor) time.Duration {
	interval := s.client.Interval(cursor.Reads)
	switch {
	case cursor.Failures > 0:
		return min(firstRetry<<min(cursor.Failures-1, 16), interval)
	case cursor.Through.IsZero(): // before the source's first webhook, a run makes no API request
		return min(firstRetry, interval)
	}
	return interval
}

// idle records a run that had nothing to do, so that the alerts can see that the reconciler is alive.
func (s *Source) idle(ctx context.Context) error {
	return s.changeCursor(ctx, func(cursor *schemas.Cursor) {
		cursor.RanAt = time.Now()
		cursor.Due = cursor.RanAt.Add(s.wait(*cursor))
	})
}

// updateCursor records a run's result in the cursor. Only a successful run that left nothing out advances it.
func (r *run) updateCursor(cursor *schemas.Cursor) {
	cursor.FinishedAt = r.FinishedAt
	if cursor.Start.IsZero() {
		cursor.Start = r.Start
	}
	if r.planned {
		cursor.Subscriptions, cursor.Deleted, cursor.Caveat = r.plan.Subscriptions, r.plan.Deleted, r.plan.Caveat
	}
	if r.planned && r.coversCursor { // a failed run uses up API reads too
		cursor.Reads = r.plan.Reads
	}
	if r.Loss != "" && r.coversCursor {
		cursor.Loss, cursor.LossAt = r.Loss, r.FinishedAt
	}
	switch {
	case r.Error == "" && r.coversCursor:
		cursor.Through = later(cursor.Through, r.settled)
		cursor.Failures, cursor.Error = 0, ""
	case r.Error != "" && r.Actor == "":
		cursor.Failures, cursor.Error = cursor.Failures+1, r.Error
	}
	if r.Actor == "" {
		cursor.RanAt = r.FinishedAt
		cursor.Due = cursor.RanAt.Add(r.source.wait(*cursor))
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
