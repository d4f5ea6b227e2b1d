package main

import (
	"context"
	"errors"
	"io"

	"github.com/hookline/hookline/schemas"
)

// replayJob replays a topic in which one record in twenty is a second copy.
func replayJob(_ context.Context, l *lab, count int, all [][]byte) (func(context.Context) (cost, error), error) {
	return func(ctx context.Context) (cost, error) {
		// A run would else read the replays of those before it.
		if err := l.install(ctx, l.unique("replay"), partitions); err != nil {
			return cost{}, err
		}
		want, err := backlog{count: count, objects: count / 5, duplicates: .05, bodies: all}.write(ctx, l)
		if err != nil {
			return cost{}, err
		}
		return l.adding(ctx, want[schemas.AttemptSucceeded], func() (cost, error) {
			return l.command(ctx, billingSource+appProcessor, io.Discard, "replay", "--processor", "app", "--all", "--yes")
		})
	}, nil
}

func captureJob(ctx context.Context, l *lab, count int, all [][]byte) (func(context.Context) (cost, error), error) {
	_, err := backlog{count: count, objects: count / 5, bodies: all}.write(ctx, l)
	return func(ctx context.Context) (cost, error) {
		var lines lineCounter
		c, err := l.command(ctx, billingSource, &lines, "loadtest", "capture", "-")
		return c, errors.Join(err, expect("lines", lines, count))
	}, err
}
