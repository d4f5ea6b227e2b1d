package schemas

import "time"

// Erasures is compacted, has one partition, and holds each [Erasure] and each erasure's receipt, as JSON.
func (t Topics) Erasures() string { return string(t) + ".erasures" }

// The prefixes of keys in the erasures topic. Each is followed by an erasure's ID.
const (
	// ErasureKey keys end in "/" and a nonce, and hold an [Erasure].
	ErasureKey = "erasure/"
	// ReceiptKey keys hold what the latest run of an erasure reported.
	ReceiptKey = "receipt/"
)

// Erasure says which events no reader may pass on. It holds no value. A large erasure, or one that was
// run again, has several records with one ID, and each of them applies by itself.
type Erasure struct {
	ID string `json:"id"`
	// At bounds the erasure: an event that happens later may mention the values.
	At time.Time `json:"at"`
	By string    `json:"by,omitempty"`
	// Sources has every name of the one source that the erasure is limited to. Tenant limits it too.
	Sources []string `json:"sources,omitempty"`
	Tenant  string   `json:"tenant,omitempty"`
	// Drop is set if no processor may finish the events.
	Drop bool `json:"drop,omitempty"`
	// Processors has the time of each existing processor's [Start]. Any other processor passes over the events.
	Processors map[string]time.Time `json:"processors,omitempty"`
	// Values has a [Hash] of the salt and each spelling of each value, end to end. They find the events that reach
	// Kafka late, from a spool, the quarantine or the reconciler.
	Salt   string `json:"salt"`
	Values []byte `json:"values,omitempty"`
	// Events has a [Hash] of the source, tenant and ID of each event that was found, end to end.
	Events []byte `json:"events,omitempty"`
	// NewEvents counts the events that no earlier record with this ID has.
	NewEvents int `json:"new_events,omitempty"`
}

// ChangeErase is a run of an erasure. Its detail has the erasure's ID and counts.
const ChangeErase ChangeKind = "erase"

// QuarantineErased ends the wait of the requests at the note's offsets, whose events are all erased.
const QuarantineErased QuarantineNoteKind = "erased"
