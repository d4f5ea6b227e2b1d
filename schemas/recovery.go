package schemas

import "time"

// The keys in the control topic that are about the cluster itself.
const (
	// ControlHome holds a [Home].
	ControlHome = "home"
	// ControlRecovery holds the latest [Recovery].
	ControlRecovery = "recovery"
)

// Home names the control topic that it was written to. A mirror copies it into a topic with another ID, which
// shows that the offsets in the copied records are another cluster's.
type Home struct {
	ControlTopicID string `json:"control_topic_id"`
	// EmptyTopicIDs is set if the brokers give topics no IDs, and positions were stored with an empty one.
	EmptyTopicIDs bool `json:"empty_topic_ids,omitempty"`
}

// Recovery says that `hookline recover` has prepared this cluster to take the place of a lost one.
type Recovery struct {
	At time.Time `json:"at"`
	By string    `json:"by,omitempty"`
	// Since begins the time whose events are gone over again. An event that ClickHouse has from then until At
	// may have been lost unhandled, so the reconciler does not count it as stored.
	Since time.Time `json:"since"`
	// Copied has, for each topic that a mirror filled, the offsets at which its copies end. Its keys are a
	// topic's name, a slash and its ID.
	Copied map[string][]int64 `json:"copied,omitempty"`
}

// ChangeRecover is the kind of change that `hookline recover` makes.
const ChangeRecover ChangeKind = "recover"
