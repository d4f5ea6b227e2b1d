package schemas

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ChangeKind says what changed.
type ChangeKind string

// The kinds of change.
const (
	ChangeStart         ChangeKind = "start"
	ChangeReload        ChangeKind = "reload"
	ChangeSecretReload  ChangeKind = "secret_reload"
	ChangeBreakerOpen   ChangeKind = "breaker_open"
	ChangeBreakerClose  ChangeKind = "breaker_close"
	ChangePause         ChangeKind = "pause"
	ChangeResume        ChangeKind = "resume"
	ChangeReplay        ChangeKind = "replay"
	ChangeDiscard       ChangeKind = "discard"
	ChangeRetry         ChangeKind = "retry"
	ChangeGiveUp        ChangeKind = "give_up"
	ChangeSkipGap       ChangeKind = "skip_gap"
	ChangeGrow          ChangeKind = "grow"
	ChangeForget        ChangeKind = "forget"
	ChangeTenantPut     ChangeKind = "tenant_put"
	ChangeTenantDelete  ChangeKind = "tenant_delete"
	ChangeTenantRekey   ChangeKind = "tenant_rekey"
	ChangeAlertFiring   ChangeKind = "alert_firing"
	ChangeAlertResolved ChangeKind = "alert_resolved"
)

// Change is something that may explain a step in a chart. It never holds a secret or a payload.
type Change struct {
	At        time.Time  `json:"at"`
	Kind      ChangeKind `json:"kind"`
	Source    string     `json:"source,omitempty"`
	Processor string     `json:"processor,omitempty"`
	// EventIDs names the first few events that an action was for, of those that have this Source and Tenant.
	EventIDs []string `json:"event_ids,omitempty"`
	Tenant   string   `json:"tenant,omitempty"`
	// Actor is the operator, if one acted.
	Actor  string `json:"actor,omitempty"`
	Host   string `json:"host,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Version and ConfigHash are set for a start and a reload.
	Version    string `json:"version,omitempty"`
	ConfigHash string `json:"config_hash,omitempty"`
}

// Changes has one partition and holds one [Change] per record, as JSON.
func (t Topics) Changes() string { return string(t) + ".changes" }

// Record encodes c for a topic.
func (c *Change) Record(topic string) *kgo.Record {
	return &kgo.Record{Topic: topic, Value: mustJSON(c)}
}

// ParseChange decodes a record of the changes topic.
func ParseChange(record *kgo.Record) (Change, error) {
	var c Change
	if err := json.Unmarshal(record.Value, &c); err != nil {
		return c, fmt.Errorf("the record is not a change: %w", err)
	}
	if c.Kind == "" || c.At.IsZero() {
		return c, errors.New("the record lacks a kind or a time: hookline did not write it")
	}
	return c, nil
}
