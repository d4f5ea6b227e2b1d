package reconciler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/schemas"
)

// ErrNotStarted is the error of a run that has no time to start from.
var ErrNotStarted = errors.New("the source has received no webhook yet, so there is no time to start from: give one with --since")

var errTooSoon = errors.New("the window is empty until reconcile.lag has passed")

// setWindow chooses the time that a run covers.
func (r *run) setWindow(ctx context.Context, cursor schemas.Cursor) (err error) {
	s, cfg := r.source, r.source.client.Reconcile
	if cursor.Through.IsZero() { // the cursor may have been lost with a cluster
		recovery, err := s.cluster.Recovery(ctx)
		if err != nil {
			return err
		}
		cursor.Through = recovery.Since
	}
	r.Start = cursor.Start
	if r.Start.IsZero() {
		r.Start, err = s.firstReceived(ctx)
		if err != nil {
			return err
		}
	}
	// Providers give whole seconds.
	r.Start, r.settled = r.Start.Truncate(time.Second), r.StartedAt.Add(-cfg.Lag).Truncate(time.Second)
	unread := later(r.Start, cursor.Through)
	r.From, r.To = later(r.Start, cursor.Through.Add(-cfg.Overlap)), r.settled
	if r.Actor != "" {
		// A manual run includes the most recent events too. The cursor still advances only to the settled
		// time.
		r.To = r.StartedAt.Truncate(time.Second).Add(time.Second)
	}
	switch {
	case r.request.AfterEvent != "":
		r.From, err = s.client.EventTime(ctx, &r.query, r.request.AfterEvent)
		if err != nil {
			return err
		}
	case !r.request.Since.IsZero():
		r.From = r.request.Since
	case r.Start.IsZero():
		return ErrNotStarted
	case !r.From.Before(r.To):
		return errTooSoon
	}
	r.From = r.From.Truncate(time.Second)
	if !r.From.Before(r.To) {
		return fmt.Errorf("%s is in the future: give a time that has passed", terminal.Time(r.From))
	}
	r.coversCursor = !r.Start.IsZero() && !r.From.After(unread) && len(r.request.Types) == 0 && !r.request.Undelivered && r.request.AfterEvent == ""

	if oldest := r.StartedAt.Add(-cfg.Keeps).Truncate(time.Second); cfg.Keeps > 0 && r.From.Before(oldest) {
		if r.coversCursor && unread.Before(oldest) {
			r.Loss = fmt.Sprintf("events from %s to %s were never checked, and the provider no longer lists them", terminal.Time(unread), terminal.Time(oldest))
		}
		r.From, r.Clipped = oldest, true
	}
	r.query.From, r.query.To = r.From, r.To
	return nil
}
