package status

import (
	"slices"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// Pauses lists who has paused a processor and why, the first first. It is empty if the processor is not paused.
func Pauses(facts kafka.Facts, processor string) ([]schemas.Pause, error) {
	inForce, paused, err := kafka.Get[schemas.Pause](facts, schemas.ControlPause+processor)
	if !paused {
		return nil, err
	}
	notes, err := kafka.List[schemas.Pause](facts, schemas.ControlPauseNote+processor+"/")
	pauses := []schemas.Pause{inForce}
	for _, note := range notes {
		if note.By != inForce.By || note.Reason != inForce.Reason {
			pauses = append(pauses, note)
		}
	}
	slices.SortFunc(pauses, func(a, b schemas.Pause) int { return a.At.Compare(b.At) })
	return pauses, err
}
