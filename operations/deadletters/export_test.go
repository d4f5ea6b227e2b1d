package deadletters

import (
	"context"

	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

const ShortestID = shortestID

func (q *Queue) ResolveBatch(ctx context.Context, letters []Letter, status schemas.DeadLetterStatus, action operations.Action) ([]Letter, error) {
	return q.resolveBatch(ctx, letters, status, action)
}

func (q *Queue) HasIndex() bool { return q.index.built.Load() }
