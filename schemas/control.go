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
	// ControlGap keys hold a [Gap].
	ControlGap = "gap/"
)

// Start is the moment at which a role first saw a processor in the config. Roles that start
// together each write their own, and the earliest counts: compaction would keep the last.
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
	// Offsets are the starts of the events topic's partitions at that moment. A partition whose
	// position is below its offset moves on to the oldest event that is left.
	Offsets []int64 `json:"offsets"`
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
	// BreakerOpenedAt is set while the owner's breaker is open.
	BreakerOpenedAt time.Time `json:"breaker_opened_at,omitzero"`
	// Stopped says why the partition cannot go on, and the way out.
	Stopped string `json:"stopped,omitempty"`
}

// Metadata encodes s for an offset commit.
func (s *PartitionStatus) Metadata() string { return string(mustJSON(s)) }

// ParsePartitionStatus decodes an offset's metadata. It reports false for what another tool committed.
func ParsePartitionStatus(metadata string) (status PartitionStatus, ok bool) {
	err := json.Unmarshal([]byte(metadata), &status)
	return status, err == nil
}
