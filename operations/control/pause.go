// Package control records an operator's decisions in the control topic: to pause or resume a processor, to
// accept a loss, and to forget a processor or a source.
//
// This package is hookline's own: its API can change in any release.
package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/status"
	"github.com/hookline/hookline/schemas"
)

// Pause stops a processor from starting calls, on every replica and across restarts. Every operator's name and
// reason are kept until it is resumed. It returns the pauses that stood already, and whether this one added to them.
func Pause(ctx context.Context, inst *operations.Installation, processor, by, reason string) (earlier []schemas.Pause, added bool, err error) {
	facts, earlier, err := readPauses(ctx, inst, processor)
	if err != nil {
		return nil, false, err
	}
	if slices.ContainsFunc(earlier, func(p schemas.Pause) bool { return p.By == by && (reason == "" || p.Reason == reason) }) {
		return earlier, false, nil
	}
	pause := schemas.Pause{At: time.Now(), By: by, Reason: reason}
	first := pause
	if len(earlier) > 0 {
		first = earlier[0]
	} else if err := deleteNotes(ctx, inst, facts, processor); err != nil { // an interrupted resume may have left some
		return nil, false, err
	}
	// The pause is written even if it stood, in case someone has resumed since. It goes first, so that
	// an operator who pauses at the same moment never takes this note for a leftover.
	if err := kafka.Put(ctx, inst.Cluster, schemas.ControlPause+processor, first); err != nil {
		return nil, false, err
	}
	if err := kafka.Put(ctx, inst.Cluster, schemas.ControlPauseNote+processor+"/"+schemas.HashOf(by, reason).String(), pause); err != nil {
		return nil, false, err
	}
	inst.Note(ctx, schemas.ChangePause, processor, by, reason)
	return earlier, true, nil
}

// ErrUnseenPauses marks a resume that would end a pause that its operator may not know of.
var ErrUnseenPauses = errors.New("nothing was resumed")

// Resume ends all of a processor's pauses, and returns how many. seen is how many the operator was
// shown, or 0. It refuses if there are more than that, and they are not all one operator's.
func Resume(ctx context.Context, inst *operations.Installation, processor, by string, seen int) (int, error) {
	facts, pauses, err := readPauses(ctx, inst, processor)
	if err != nil || len(pauses) == 0 {
		return 0, err
	}
	if len(pauses) > seen && BySeveral(pauses) {
		return 0, fmt.Errorf("%w: %s was %s. To end them all, confirm that you have seen these %d pauses", ErrUnseenPauses, processor, health.DescribePauses(pauses), len(pauses))
	}
	if err := inst.Cluster.Delete(ctx, schemas.ControlPause+processor); err != nil {
		return 0, err
	}
	inst.Note(ctx, schemas.ChangeResume, processor, by, "")
	return len(pauses), deleteNotes(ctx, inst, facts, processor)
}

// BySeveral reports whether more than one operator made the pauses.
func BySeveral(pauses []schemas.Pause) bool {
	return slices.ContainsFunc(pauses, func(p schemas.Pause) bool { return p.By != pauses[0].By })
}

func readPauses(ctx context.Context, inst *operations.Installation, processor string) (kafka.Facts, []schemas.Pause, error) {
	if _, err := inst.Processor(processor); err != nil {
		return nil, nil, err
	}
	facts, err := inst.Facts(ctx)
	if err != nil {
		return nil, nil, err
	}
	pauses, err := status.Pauses(facts, processor)
	return facts, pauses, err
}

func deleteNotes(ctx context.Context, inst *operations.Installation, facts kafka.Facts, processor string) error {
	for key := range facts {
		if !strings.HasPrefix(key, schemas.ControlPauseNote+processor+"/") {
			continue
		}
		if err := inst.Cluster.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// AcceptLoss lets a processor go on without the events that retention has deleted so far. A later
// loss stops it again.
func AcceptLoss(ctx context.Context, inst *operations.Installation, processor, by string) error {
	if _, err := inst.Processor(processor); err != nil {
		return err
	}
	starts, err := inst.Cluster.Starts(ctx, inst.Cluster.Topics.Events())
	if err != nil {
		return operations.ExplainMissingTopic(err)
	}
	if err := kafka.Put(ctx, inst.Cluster, schemas.ControlGap+processor, schemas.Gap{At: time.Now(), By: by, Offsets: starts}); err != nil {
		return err
	}
	inst.Note(ctx, schemas.ChangeSkipGap, processor, by, "")
	return nil
}
