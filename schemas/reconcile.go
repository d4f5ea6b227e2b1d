package schemas

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ControlCursor keys end in a source's first name, and hold a [Cursor].
const ControlCursor = "cursor/"

// Cursors is compacted, has one partition, and holds the [Cursor] of each reconciled tenant, as JSON. The
// key is the source's first name, a slash and the tenant.
func (t Topics) Cursors() string { return string(t) + ".cursors" }

// Cursor is how far a source has been reconciled, and how that is going.
type Cursor struct {
	// Start is when the source received its first webhook, or zero.
	Start time.Time `json:"start,omitzero"`
	// Through is the end of the last window that was stored whole.
	Through time.Time `json:"through,omitzero"`
	// Keeps is how long the provider lists an event, or zero for ever.
	Keeps time.Duration `json:"keeps,omitempty"`
	// FinishedAt is when the last run ended, whoever asked for it.
	FinishedAt time.Time `json:"finished_at,omitzero"`
	// RanAt is when the schedule last ran, even with nothing to do, and Due when it next should.
	RanAt time.Time `json:"ran_at,omitzero"`
	Due   time.Time `json:"due,omitzero"`
	// Reads is the fewest requests that a run makes of Stripe, whose allowance sets the interval.
	Reads int `json:"reads,omitempty"`
	// Failures counts the runs since the last success, and Error is why the last of them failed.
	Failures int    `json:"failures,omitempty"`
	Error    string `json:"error,omitempty"`
	// Loss says what could not be recovered, as found at LossAt.
	Loss   string    `json:"loss,omitempty"`
	LossAt time.Time `json:"loss_at,omitzero"`
	// Caveat says what no run with the source's key can check.
	Caveat string `json:"caveat,omitempty"`
	// Subscriptions are the Shopify topics that the source should have, and Deleted those that it lacks.
	Subscriptions []string `json:"subscriptions,omitempty"`
	Deleted       []string `json:"deleted,omitempty"`
}

// ControlRunUnderWay keys end in a source's first name, a tenant and an operator, with slashes between, and hold a [RunUnderWay].
const ControlRunUnderWay = "reconciling/"

// RunUnderWayLife is how long a [RunUnderWay] counts unless it is written again, so that a killed run does not go on showing.
const RunUnderWayLife = 30 * time.Second

// RunUnderWay is a run of the reconciler that has not ended, or all the scheduled runs of a source's tenants.
type RunUnderWay struct {
	// At is when this was written.
	At     time.Time `json:"at"`
	Source string    `json:"source"`
	// Tenant, Actor and StartedAt are as in [ReconcileRun], for one run.
	Tenant    string    `json:"tenant,omitempty"`
	Actor     string    `json:"actor,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	// Tenants counts the runs, if this stands for those of a source's tenants.
	Tenants int `json:"tenants,omitempty"`
}

// Expired reports whether the run's process has stopped telling of it.
func (r *RunUnderWay) Expired(now time.Time) bool { return now.Sub(r.At) > RunUnderWayLife }

// Reconciles has one partition and holds one [ReconcileRun] per record, as JSON.
func (t Topics) Reconciles() string { return string(t) + ".reconciles" }

// ReconcileRun is one comparison of a provider's API with what is stored.
type ReconcileRun struct {
	// ID is the delivery ID of the events that it recovered.
	ID         string    `json:"run_id" ch:"run_id"`
	Source     string    `json:"source" ch:"source"`
	Tenant     string    `json:"tenant,omitempty" ch:"tenant"`
	StartedAt  time.Time `json:"started_at" ch:"started_at"`
	FinishedAt time.Time `json:"finished_at" ch:"finished_at"`
	// Actor is the operator who asked for it. It is empty for a scheduled run.
	Actor string    `json:"actor,omitempty" ch:"actor"`
	From  time.Time `json:"window_from" ch:"window_from"`
	To    time.Time `json:"window_to" ch:"window_to"`
	// Checked is the sum of the next three fields. Lost counts events that were listed but could not be
	// fetched or stored.
	Checked    uint64 `json:"checked" ch:"checked"`
	AlreadyHad uint64 `json:"already_had" ch:"already_had"`
	Recovered  uint64 `json:"recovered" ch:"recovered"`
	Lost       uint64 `json:"lost" ch:"lost"`
	// Blind is set if ClickHouse could not say which events were already stored. Recovered then counts
	// duplicates too.
	Blind bool `json:"blind" ch:"blind"`
	// Error is empty if the whole window is stored.
	Error string `json:"error,omitempty" ch:"error"`
}

// Record encodes r for a topic.
func (r *ReconcileRun) Record(topic string) *kgo.Record {
	return &kgo.Record{Topic: topic, Value: mustJSON(r)}
}

// ParseReconcileRun decodes a record of the reconciles topic.
func ParseReconcileRun(record *kgo.Record) (ReconcileRun, error) {
	var r ReconcileRun
	if err := json.Unmarshal(record.Value, &r); err != nil {
		return r, fmt.Errorf("the record is not a reconciler's run: %w", err)
	}
	if r.ID == "" || r.Source == "" {
		return r, errors.New("the record lacks a run_id or a source: hookline did not write it")
	}
	return r, nil
}
