package control

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/status"
	"github.com/hookline/hookline/schemas"
)

// CheckForgetProcessor returns what [ForgetProcessor] would give up, or the error for which it would refuse.
func CheckForgetProcessor(ctx context.Context, inst *operations.Installation, processor string) (health.Status, error) {
	current, err := status.Of(ctx, inst, processor)
	switch {
	case err != nil:
	case !current.Removed:
		err = fmt.Errorf("processor %s is in the config: remove it there and deploy that first", processor)
	case current.Replicas > 0:
		err = fmt.Errorf("processor %s still runs in %d processes: stop them or give them the new config first", processor, current.Replicas)
	}
	return current, err
}

// ForgetProcessor deletes all that is kept for a processor that is gone from the config: its waiting events,
// the IDs it has seen and its position. Its dead letters stay.
func ForgetProcessor(ctx context.Context, inst *operations.Installation, processor, by string) error {
	current, err := CheckForgetProcessor(ctx, inst, processor)
	if err != nil {
		return err
	}
	// The group goes first, since the broker refuses to delete it if a process has joined meanwhile.
	group := inst.Cluster.Topics.ProcessorGroup(processor)
	_, err = inst.Cluster.Admin.DeleteGroup(ctx, group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("delete group %s: %w", group, err)
	}
	topic := inst.Cluster.Topics.State(processor)
	_, err = inst.Cluster.Admin.DeleteTopic(ctx, topic)
	if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return fmt.Errorf("delete topic %s: %w", topic, err)
	}
	facts, err := inst.Facts(ctx)
	if err != nil {
		return err
	}
	// The starts go last: until then, status names the processor and this can be run again.
	keys := []string{schemas.ControlPause + processor, schemas.ControlGap + processor, schemas.ControlShortfall + processor}
	// A new processor of this name gives out the same serial numbers, so no request may be left for it.
	for _, prefix := range []string{schemas.ControlPauseNote, schemas.ControlWaiting, schemas.ControlStart} {
		for key := range facts {
			if strings.HasPrefix(key, prefix+processor+"/") {
				keys = append(keys, key)
			}
		}
	}
	for _, key := range keys {
		if err := inst.Cluster.Delete(ctx, key); err != nil {
			return err
		}
	}
	inst.Note(ctx, schemas.ChangeForget, processor, by, fmt.Sprintf("%d waiting events, %d unread records", current.Waiting, current.Lag+current.Lost))
	return nil
}
