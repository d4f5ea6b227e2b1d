package alerts

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// perCursor makes a check from a function that describes a reconciled source's fault, or returns "".
// The cursors are in Kafka, so these work while ClickHouse is down.
func perCursor(fault func(in *checkInput, source string, cursor schemas.Cursor) string) func(context.Context, *checkInput) ([]finding, error) {
	return func(ctx context.Context, in *checkInput) (found []finding, err error) {
		if len(in.Reconciled) == 0 {
			return nil, nil
		}
		facts, err := in.cluster.Facts(ctx)
		if err != nil {
			return nil, err
		}
		for _, source := range in.Reconciled {
			cursor, _, err := kafka.Get[schemas.Cursor](facts, schemas.ControlCursor+in.SourceNames.First(source))
			if err != nil {
				return nil, err
			}
			if summary := fault(in, source, cursor); summary != "" {
				found = append(found, finding{Subject: Subject{Source: source}, summary: summary})
			}
		}
		return found, nil
	}
}

func reconcilerFailing(in *checkInput, source string, c schemas.Cursor) string {
	switch late := in.now.Sub(c.Due); {
	case c.Due.IsZero():
		return fmt.Sprintf("source %s has a reconcile section, but no reconciler has run: start the reconciler role", source)
	case late > in.Age:
		return fmt.Sprintf("the reconciler of source %s is %s overdue, so missed events are not being recovered: start the reconciler role, or see its log", source, shortDuration(late))
	case c.Failures >= in.MinFailures:
		return fmt.Sprintf("reconciling source %s has failed %d times in a row, so missed events are not being recovered: %s", source, c.Failures, c.Error)
	}
	return ""
}

func providerWindowClosed(in *checkInput, source string, c schemas.Cursor) string {
	unread := c.Through
	if unread.Before(c.Start) {
		unread = c.Start
	}
	switch {
	case c.Keeps > 0 && !unread.IsZero() && in.now.Sub(unread) > c.Keeps:
		return fmt.Sprintf("source %s has not been reconciled since %s, and its provider lists events for only %s: missed events are being lost for good. "+
			"Get the reconciler running, then compare your data with the provider's", source, unread.UTC().Format(time.RFC3339), shortDuration(c.Keeps))
	case in.now.Sub(c.LossAt) <= in.Window:
		return fmt.Sprintf("source %s: %s. Compare your data with the provider's", source, c.Loss)
	}
	return ""
}

func subscriptionDeleted(_ *checkInput, source string, c schemas.Cursor) string {
	if len(c.Deleted) == 0 {
		return ""
	}
	return fmt.Sprintf("Shopify no longer has the subscriptions of source %s to %s, and sends nothing for them: create them again, "+
		"or list only the ones that you still want in reconcile.subscriptions", source, strings.Join(c.Deleted, ", "))
}
