package schemas

import (
	"encoding/json"
	"time"
)

// The prefixes of keys in the control topic. Each is followed by a processor's name.
const (
	// ControlStart keys end in "/" and a nonce, and hold a [Start].
	ControlStart = "start/"
	// ControlPause keys hold a [Pause]; a tombstone resumes.
	ControlPause = "pause/"
	// ControlPauseNote keys end in "/" and a hash, and hold one operator's [Pause]. They count only while the
	// processor is paused. With one key for all, the second of two operators would overwrite the first.
	ControlPauseNote = "pause-note/"
	// ControlGap keys hold a [Gap].
	ControlGap = "gap/"
	// ControlWaiting keys end in "/" and a nonce, and hold a [WaitingRequest].
	ControlWaiting = "waiting/"
)

// ControlGone is followed by a source's name. Its keys hold a [Gone].
const ControlGone = "gone/"

// Start is the moment at which a role first saw a processor in the config. Roles that start together each
// write one under their own key, and the earliest counts. With a shared key, compaction would keep the latest.
type Start struct {
	At time.Time `json:"at"`
	// Offsets are the ends of the events topic's partitions at that moment.
	Offsets []int64 `json:"offsets"`
}

// Pause stops a processor's calls on every replica.
type Pause struct {
	At     time.Time `json:"at"`
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
}

// Gap is an operator's consent that a processor goes on without events that retention deleted
// before it read them.
type Gap struct {
	At time.Time `json:"at"`
	By string    `json:"by,omitempty"`
	// Offsets are the first offsets of the events topic's partitions at that moment. A partition whose
	// position is below its offset skips to the oldest remaining event.
	Offsets []int64 `json:"offsets"`
}

// Gone is an operator's statement that a source will not return to the config. A role whose config lacks the
// source then stops holding the events received up to At, and processes them.
type Gone struct {
	At time.Time `json:"at"`
	By string    `json:"by,omitempty"`
}

// WaitingAction is what an operator wants done with waiting events.
type WaitingAction string

// The actions on waiting events.
const (
	// WaitingRetry calls an event now, whatever its schedule and the health of its route. An event
	// that waits behind another of its object keeps its place.
	WaitingRetry WaitingAction = "retry"
	// WaitingGiveUp makes an event a dead letter of class [ClassGivenUp]. A running call ends first.
	WaitingGiveUp WaitingAction = "give-up"
)

// WaitingRequestLife is how long a [WaitingRequest] stays valid if its author does not remove it.
const WaitingRequestLife = 10 * time.Minute

// WaitingRequest asks the owner of one partition to act on some of its waiting events. It has no
// effect on an event that has finished, that settles or that is held.
type WaitingRequest struct {
	At        time.Time     `json:"at"`
	By        string        `json:"by,omitempty"`
	Action    WaitingAction `json:"action"`
	Partition int32         `json:"partition"`
	// Partitions is the events topic's count when the events were chosen. A growth voids the request.
	Partitions int32 `json:"partitions"`
	// Serials are the numbers in the events' [SerialKey].
	Serials []int64 `json:"serials"`
}

// PartitionStatus is what a partition's owner commits as the metadata of its group offset, at
// least every 10 seconds, so that status needs nothing but Kafka.
type PartitionStatus struct {
	At time.Time `json:"at"`
	// Waiting counts the events that are read and not finished.
	Waiting      int64 `json:"waiting,omitempty"`
	WaitingBytes int64 `json:"waiting_bytes,omitempty"`
	// OldestWaiting is when the oldest of them was received.
	OldestWaiting time.Time `json:"oldest_waiting,omitzero"`
	// BreakerOpenedAt is set while the owner's breaker is open: the handler cannot be reached, or
	// several routes have failed and none has succeeded since.
	BreakerOpenedAt time.Time `json:"breaker_opened_at,omitzero"`
	// Failing has the first few of the partition's failing routes, the longest failing first.
	// FailingRoutes counts them all.
	Failing       []FailingRoute `json:"failing,omitempty"`
	FailingRoutes int            `json:"failing_routes,omitempty"`
	// Held has the first few sources whose events are held, the oldest first. They count in Waiting too.
	Held []HeldSource `json:"held,omitempty"`
	// Stopped says why the partition cannot continue, and how to fix that.
	Stopped string `json:"stopped,omitempty"`
}

// maxMetadata is Kafka's default offset.metadata.max.bytes. A longer commit is refused.
const maxMetadata = 4096

// Metadata encodes s for an offset commit. It leaves out the last routes and sources if they do not fit.
func (s *PartitionStatus) Metadata() string {
	fitted := *s
	for {
		encoded := mustJSON(&fitted)
		switch {
		case len(encoded) > maxMetadata && len(fitted.Failing) > 0:
			fitted.Failing = fitted.Failing[:len(fitted.Failing)-1]
		case len(encoded) > maxMetadata && len(fitted.Held) > 0:
			fitted.Held = fitted.Held[:len(fitted.Held)-1]
		default:
			return string(encoded)
		}
	}
}

// ParsePartitionStatus decodes an offset's metadata. It reports false for what another tool committed.
func ParsePartitionStatus(metadata string) (status PartitionStatus, ok bool) {
	err := json.Unmarshal([]byte(metadata), &status)
	return status, err == nil
}
