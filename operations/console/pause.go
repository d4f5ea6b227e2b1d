package console

import (
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/operations/control"
	"github.com/hookline/hookline/schemas"
)

// PauseReason is shown to whoever finds the processor paused.
type PauseReason struct {
	Reason string `json:"reason,omitempty" maxLength:"500"`
}

// Paused is the answer to a pause.
type Paused struct {
	Count   int             `json:"count" doc:"It is 0 if this operator had paused the processor already, and gave no new reason"`
	Earlier []schemas.Pause `json:"earlier" doc:"The pauses that stood before this request, oldest first"`
}

// ResumeConsent is needed to resume a processor that several operators have paused.
type ResumeConsent struct {
	Pauses int `json:"pauses,omitempty" minimum:"0" doc:"How many pauses were seen. If there are more, nothing is done"`
}

func (c *Console) routePauses() {
	route(c, operate, post("/api/processors/{name}/pause", "pause", "Stop a processor's calls on every replica"), c.pause)
	route(c, operate, post("/api/processors/{name}/resume", "resume", "End all of a processor's pauses"), c.resume)
}

func (c *Console) pause(ctx context.Context, in *struct {
	Name string `path:"name"`
	Body *PauseReason
}) (Paused, error) {
	c.pausing.Lock()
	defer c.pausing.Unlock()
	// A reading that began before this would show the processor as it was.
	defer c.sampler.reads.Forget("")
	reason := ""
	if in.Body != nil {
		reason = in.Body.Reason
	}
	earlier, added, err := control.Pause(ctx, c.inst, in.Name, operator(ctx).Name, reason)
	answer := Paused{Earlier: append([]schemas.Pause{}, earlier...)}
	if added {
		answer.Count = 1
	}
	return answer, err
}

func (c *Console) resume(ctx context.Context, in *struct {
	Name string `path:"name"`
	Body *ResumeConsent
}) (Done, error) {
	c.pausing.Lock()
	defer c.pausing.Unlock()
	defer c.sampler.reads.Forget("")
	seen := 0
	if in.Body != nil {
		seen = in.Body.Pauses
	}
	ended, err := control.Resume(ctx, c.inst, in.Name, operator(ctx).Name, seen)
	if errors.Is(err, control.ErrUnseenPauses) {
		return Done{}, huma.Error409Conflict(err.Error())
	}
	return Done{min(ended, 1)}, err
}
