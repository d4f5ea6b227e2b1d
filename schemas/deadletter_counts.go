package schemas

import (
	"encoding/json"
	"time"
)

// DeadLetterCountsGroup is a consumer group with no members. Its offsets in the DLQ topic carry [DeadLetterCounts].
func (t Topics) DeadLetterCountsGroup() string { return t.JobGroup("dead-letter-counts") }

// DeadLetterCounts is what a role that follows the DLQ topic commits as the metadata of an offset, so that
// status need not read the topic. It is true of the partition's records below that offset.
type DeadLetterCounts struct {
	At time.Time `json:"at"`
	// Erasures is how many [Erasure] records the counts allow for. An erased letter is not open.
	Erasures int `json:"erasures,omitempty"`
	// Open counts the open letters of each processor that has any.
	Open map[string]int `json:"open,omitempty"`
}

// Metadata encodes c for an offset commit.
func (c *DeadLetterCounts) Metadata() string {
	encoded, _ := json.Marshal(c) // it holds nothing that JSON refuses
	return string(encoded)
}
