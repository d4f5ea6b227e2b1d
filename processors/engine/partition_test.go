package engine

import (
	"log/slog"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/kafka"
)

// The group can hand out a new partition before the broker that is asked has heard of it.
func TestAPartitionThatTheLayoutLacksIsTriedAgain(t *testing.T) {
	p := &processor{log: slog.New(slog.DiscardHandler)}
	p.layout.layout, p.layout.asked = layout{events: kafka.Topic{Partitions: 3}, state: kafka.Topic{Partitions: 3}}, time.Now()
	if err := newPartition(p, 3).session(t.Context(), t.Context(), time.Time{}); err == nil {
		t.Error("the partition was let go")
	}
}
