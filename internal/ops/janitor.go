package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// KeepResolved is how long a dead letter can still be read and replayed after it is resolved.
const KeepResolved = 14 * 24 * time.Hour

// RunJanitor removes dead letters [KeepResolved] after they were resolved, until ctx ends. Of all
// the processes that run it, one is active.
func (o *Ops) RunJanitor(ctx context.Context) error {
	return o.cluster.Own(ctx, "janitor", func(ctx context.Context, _ *kafka.Member) error {
		for {
			if err := o.sweep(ctx, time.Now()); err != nil {
				return err
			}
			if !kafka.Sleep(ctx, indexLife/2) {
				return nil
			}
		}
	})
}

func (o *Ops) sweep(ctx context.Context, now time.Time) error {
	var tombstones []*kgo.Record
	err := o.letters.read(ctx, o.cluster, func(byID map[string]*Letter) {
		for id, letter := range byID {
			if letter.Status != schemas.DeadLetterOpen && now.Sub(letter.ResolvedAt) > KeepResolved {
				tombstones = append(tombstones, &kgo.Record{Topic: o.cluster.Topics.DLQ(), Key: []byte(id)})
			}
		}
	})
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(tombstones, batchRecords) {
		if err := o.cluster.Write(ctx, batch...); err != nil {
			return fmt.Errorf("remove resolved dead letters: %w", err)
		}
	}
	return nil
}
