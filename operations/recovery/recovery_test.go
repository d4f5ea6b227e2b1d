//go:build full

package recovery

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/erase"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	partitions = 12
	day        = 24 * time.Hour
)

// replacement is a cluster that is to take a lost one's place, and the tables that have survived.
type replacement struct {
	t       *testing.T
	inst    *operations.Installation
	request Request
}

func newReplacement(t *testing.T) *replacement {
	t.Parallel()
	cfg := harness.Kafka(t)
	cfg.Partitions = partitions
	tables := clickhouse.Config{URL: setting.Secret(harness.ClickHouse(t))}
	tables.Retention.Defaults()
	db, err := clickhouse.Open(tables)
	harness.Must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	harness.Must(t, db.Migrate(t.Context()))
	processors := map[string]spec.Config{"app": {DedupWindow: 35 * day}, "mail": {DedupWindow: 7 * day}}
	return &replacement{
		t: t, inst: &operations.Installation{Cluster: harness.Cluster(t, cfg), Processors: processors},
		request: Request{Since: time.Now().Add(-14 * day), Tables: db},
	}
}

func (r *replacement) markCopied() {
	harness.Must(r.t, kafka.Put(r.t.Context(), r.inst.Cluster, schemas.ControlHome, schemas.Home{ControlTopicID: "lost"}))
}

func newEvent(tenant, id, object string, age time.Duration) schemas.Event {
	return schemas.Event{
		Source: "shops", Tenant: tenant, ID: id, ObjectKind: "customer", ObjectID: object, Origin: schemas.OriginWebhook,
		DeliveryID: "delivery", ReceivedAt: time.Now().Add(-age), Payload: []byte(`{}`),
	}
}

// finish stores the rows of an event that a processor finished as it arrived.
func (r *replacement) finish(processor string, e schemas.Event) {
	const at = "fromUnixTimestamp64Milli(toInt64($1))"
	tables, millis := r.request.Tables, e.ReceivedAt.UnixMilli()
	harness.Must(r.t, tables.Exec(r.t.Context(), "INSERT INTO events (received_at, delivery_id, source, tenant, event_id, object_kind, object_id) SELECT "+at+", $2, $3, $4, $5, $6, $7",
		millis, e.DeliveryID, e.Source, e.Tenant, e.ID, e.ObjectKind, e.ObjectID))
	harness.Must(r.t, tables.Exec(r.t.Context(), "INSERT INTO attempts (at, received_at, delivery_id, source, tenant, event_id, processor, outcome) SELECT "+at+", "+at+", $2, $3, $4, $5, $6, 'succeeded'",
		millis, e.DeliveryID, e.Source, e.Tenant, e.ID, processor))
}

func (r *replacement) plan() *Plan {
	plan, err := NewPlan(r.t.Context(), r.inst, r.request)
	harness.Must(r.t, err)
	return plan
}

func (r *replacement) run() { harness.Must(r.t, r.plan().Run(r.t.Context(), func(string, int) {})) }

// knows reports whether a processor would take an event for a duplicate, if it was written when the topic had so many partitions.
func (r *replacement) knows(processor string, e schemas.Event, count int) bool {
	partition := kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: e.AppendKey(nil)}, count)
	identity := e.Identity()
	for record, err := range r.inst.Cluster.Scan(r.t.Context(), r.inst.Cluster.Topics.State(processor)) {
		harness.Must(r.t, err)
		if int(record.Partition) != partition || record.Key[0] != schemas.StateIDs {
			continue
		}
		for id := range slices.Chunk(record.Value, len(identity)) {
			if schemas.Hash(id) == identity {
				return true
			}
		}
	}
	return false
}

func TestAFinishedEventIsKnownWhereItWasBeforeAGrowth(t *testing.T) {
	r := newReplacement(t)
	r.markCopied()
	harness.Must(t, kafka.Put(t.Context(), r.inst.Cluster, schemas.ControlGrowth, schemas.Growth{From: 6, To: partitions}))
	var events []schemas.Event
	for n := range 6 {
		events = append(events, newEvent("a", fmt.Sprint("evt_", n), fmt.Sprint("cus_", n), day))
		r.finish("app", events[n])
	}
	r.run()
	for _, event := range events {
		for _, count := range []int{6, partitions} {
			if !r.knows("app", event, count) {
				t.Errorf("%s repeats if it was written to %d partitions", event.ID, count)
			}
		}
	}
}

func TestAnEventIsFinishedOnlyForItsTenantAndNeverForAKafkaHandler(t *testing.T) {
	r := newReplacement(t)
	r.request.KafkaHandlers = []string{"mail"}
	finished := newEvent("a", "evt_1", "cus_1", day)
	r.finish("app", finished)
	r.finish("mail", finished)
	r.run()
	if !r.knows("app", finished, partitions) || r.knows("app", newEvent("b", "evt_1", "cus_1", day), partitions) {
		t.Error("the event is not finished for its own tenant alone")
	}
	if r.knows("mail", finished, partitions) {
		t.Error("a record that was in the lost cluster counts as delivered")
	}
}

// The mirror may have the provider's retry, from after Since, of an event that was finished before it.
func TestACopyThatWasADuplicateIsOneAgain(t *testing.T) {
	r := newReplacement(t)
	r.markCopied()
	event := newEvent("a", "evt_1", "cus_1", 17*day)
	r.finish("mail", event)
	r.run()
	if !r.knows("mail", event, partitions) {
		t.Error("the retry would be handled")
	}
}

func TestAFinishedEventDoesNotRepeatBecauseItsIDsWereErased(t *testing.T) {
	r := newReplacement(t)
	ctx, cluster := t.Context(), r.inst.Cluster
	const value = "jo@example.com"
	byObject, byID, unfinished := newEvent("a", "evt_1", value, day), newEvent("a", "opened/"+value, "list_1", day), newEvent("a", "bounced/"+value, "list_1", day)
	topic := cluster.Topics.Events()
	harness.Must(t, cluster.Write(ctx, byObject.Record(topic), byID.Record(topic), unfinished.Record(topic)))
	erasing, err := erase.Prepare(ctx, r.inst, nil, erase.Request{Values: []string{value}})
	harness.Must(t, err)
	_, err = erasing.Run(ctx, "al", false)
	harness.Must(t, err)
	erased, err := new(erasure.Log).Read(ctx, cluster)
	harness.Must(t, err)
	r.finish("app", erased.WithPseudonyms(byObject))
	r.finish("app", erased.WithPseudonyms(byID))
	r.markCopied()
	r.run()
	for _, event := range []schemas.Event{byObject, byID} {
		if !r.knows("app", event, partitions) {
			t.Errorf("%s would be handled again", event.ID)
		}
	}
	if r.knows("app", unfinished, partitions) {
		t.Error("an erased event that was not finished would be passed over")
	}
}

// Roles that come up on an empty cluster record a start there, which says nothing about the lost cluster's events.
func TestAnInterruptedRecoveryDoesNotMakeAnEmptyClusterACopy(t *testing.T) {
	r := newReplacement(t)
	harness.Must(t, r.inst.Cluster.Migrate(t.Context(), []string{"app", "mail"}))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if err := r.plan().Run(ctx, func(string, int) { interrupt() }); err == nil {
		t.Fatal("the recovery was not interrupted")
	}
	again := r.plan()
	if again.Copied {
		t.Error("the cluster is taken for a mirror's copy")
	}
	for _, processor := range again.Processors {
		if !processor.Start.Equal(r.request.Since) {
			t.Errorf("%s would lose the events before %s", processor.Name, processor.Start)
		}
	}
}
