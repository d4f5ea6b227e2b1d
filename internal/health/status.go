// Package health describes a processor's status and what an operator should do about it. It does no I/O:
// operations/status fills in the values, and the commands, the console and the alerts read them.
package health

import (
	"time"

	"github.com/hookline/hookline/schemas"
)

// State sums up a processor in a word.
type State string

// The states, of which the first that applies is given.
const (
	StateRemoved     State = "removed"      // it has run here and is gone from the config
	StateStopped     State = "stopped"      // a partition, or every replica's disk, needs an operator
	StatePaused      State = "paused"       // by an operator
	StateDown        State = "down"         // no process runs it
	StateBreakerOpen State = "breaker-open" // its handler is failing
	StateHolding     State = "holding"      // it has events of a source that its config lacks
	StateRunning     State = "running"
)

// Status is the health of a processor. Its owners report at least every 10 seconds.
type Status struct {
	Processor string `json:"processor"`
	State     State  `json:"state"`
	Removed   bool   `json:"removed"`
	Replicas  int    `json:"replicas"`
	// Lag counts the records that it has yet to read, whether or not it will select them.
	Lag int64 `json:"lag_events"`
	// UnreadFrom and UnreadTo are the offsets of those records, by partition.
	UnreadFrom []int64 `json:"-"`
	UnreadTo   []int64 `json:"-"`
	// LagSeconds is the age of the oldest event that is unread or waiting.
	LagSeconds float64 `json:"lag_seconds"`
	// UnreadSeconds is the age of the oldest that is unread: the one that retention deletes first.
	UnreadSeconds float64 `json:"unread_seconds"`
	// Waiting counts the events that are read and not finished.
	Waiting      int64 `json:"waiting"`
	WaitingBytes int64 `json:"waiting_bytes"`
	// Lost counts the records that retention deleted before they were read, until that is accepted.
	Lost            int64          `json:"lost"`
	BreakerOpenedAt time.Time      `json:"breaker_opened_at,omitzero"`
	Pause           *schemas.Pause `json:"pause,omitempty"`
	// LaterPauses has those who paused it while it was paused, oldest first.
	LaterPauses     []schemas.Pause `json:"later_pauses,omitempty"`
	Stopped         []Stop          `json:"stopped,omitempty"`
	OpenDeadLetters int             `json:"open_dead_letters"`
	// Failing has the routes whose calls have only failed, the longest failing first. Where very many
	// fail it has only some, and FailingRoutes is the least that there are.
	Failing       []schemas.FailingRoute `json:"failing,omitempty"`
	FailingRoutes int                    `json:"failing_routes"`
	// Held has the sources that the processor's config lacks. Their events count in Waiting too.
	Held []schemas.HeldSource `json:"held,omitempty"`
	// Standby has the replicas that take no partition. They do not count in Replicas.
	Standby []schemas.Standby `json:"standby,omitempty"`
}

// Stop is a partition that cannot go on.
type Stop struct {
	Partition int32 `json:"partition"`
	// Reason includes the fix.
	Reason string `json:"reason"`
}

// DeriveState works out the state from the other fields.
func (s *Status) DeriveState() State {
	switch {
	case s.Removed:
		return StateRemoved
	case len(s.Stopped) > 0 || s.stoppedByDisk():
		return StateStopped
	case s.Pause != nil:
		return StatePaused
	case s.Replicas == 0:
		return StateDown
	case !s.BreakerOpenedAt.IsZero():
		return StateBreakerOpen
	case len(s.Held) > 0:
		return StateHolding
	}
	return StateRunning
}

// Earlier returns the earlier of two times, of which a zero time is ignored.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
