package main

import (
	"context"
	"errors"
	"io"

	"github.com/hookline/hookline/schemas"
)

// replayJob replays a topic in which one record in twenty is a second copy. The processor starts after
// these events, so none is left out as unread.
func replayJob(_ context.Context, tb *testbed, count int, all [][]byte) (func(context.Context) (cost, error), error) {
	return func(ctx context.Context) (cost, error) {
		// Each run gets a new installation, or it would read the replays of earlier runs.
		if err := tb.install(ctx, tb.unique("replay"), partitions); err != nil {
			return cost{}, err
		}
		want, err := backlog{count: count, objects: count / 5, duplicates: .05, bodies: all}.write(ctx, tb)
		if err != nil {
			return cost{}, err
		}
		if err := tb.cluster.Migrate(ctx, []string{"app"}); err != nil {
			return cost{}, err
		}
		return tb.expectingRecords(ctx, want[schemas.AttemptSucceeded], func() (cost, error) {
			return tb.command(ctx, billingSource+appProcessor, io.Discard, "replay", "--processor", "app", "--all", "--yes")
		})
	}, nil
}

func captureJob(ctx context.Context, tb *testbed, count int, all [][]byte) (func(context.Context) (cost, error), error) {
	_, err := backlog{count: count, objects: count / 5, bodies: all}.write(ctx, tb)
	return func(ctx context.Context) (cost, error) {
		var lines lineCounter
		c, err := tb.command(ctx, billingSource, &lines, "loadtest", "capture", "-")
		return c, errors.Join(err, expect("lines", lines, count))
	}, err
}
