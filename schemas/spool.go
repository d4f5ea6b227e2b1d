package schemas

import "time"

// ControlSpool keys end in a spool's ID, and hold a [Spool]. A tombstone says that its ingress stopped and left it empty.
const ControlSpool = "spool/"

// SpoolHeartbeat is how often a spool that is empty is reported.
const SpoolHeartbeat = time.Minute

// Spool is what an ingress reports every few seconds while it has events on disk and can reach Kafka.
type Spool struct {
	At     time.Time `json:"at"`
	Host   string    `json:"host"`
	Dir    string    `json:"dir"`
	Events int64     `json:"events"`
	Bytes  int64     `json:"bytes"`
	Limit  int64     `json:"limit"`
	Oldest time.Time `json:"oldest"`
	// Damaged counts the *.damaged files in Dir.
	Damaged int `json:"damaged,omitempty"`
}
