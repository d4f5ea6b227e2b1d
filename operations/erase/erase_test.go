package erase

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/schemas"
)

func TestMain(m *testing.M) { harness.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestALaterRunConfirmsOnceKafkaHasDroppedItsCopies(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), harness.Cluster(t, harness.Kafka(t))
	inst := &operations.Installation{Cluster: cluster}
	event := func(tenant, id string) *schemas.Event {
		return &schemas.Event{Source: "shops", Tenant: tenant, ID: id, ObjectID: "cus_planted", ReceivedAt: time.Now().Add(-time.Second), Payload: []byte(`{}`)}
	}
	must(t, cluster.Write(ctx, event("a", "evt_1").Record(cluster.Topics.Events()), event("b", "evt_1").Record(cluster.Topics.Events())))
	request := Request{Values: []string{"cus_planted"}, Tenant: "a"}
	plan, err := Prepare(ctx, inst, nil, request)
	must(t, err)
	must(t, cluster.Write(ctx, event("a", "evt_meanwhile").Record(cluster.Topics.Events())))
	first, err := plan.Run(ctx, "jo", false)
	must(t, err)
	if first.Status != StatusPending || first.Events != 2 || !first.ConfirmAfter.After(time.Now().Add(cluster.Config().Retention)) {
		t.Errorf("the first receipt is %+v", first)
	}

	plan, err = Prepare(ctx, inst, nil, request)
	must(t, err)
	repeat, err := plan.Run(ctx, "al", false)
	must(t, err)
	if repeat.ID != first.ID || repeat.Status != StatusPending || repeat.Events != 2 || repeat.By != "jo" || !repeat.ConfirmAfter.Equal(first.ConfirmAfter) {
		t.Errorf("the repeat's receipt is %+v", repeat)
	}

	ends, err := cluster.Admin.ListEndOffsets(ctx, cluster.Topics.Events())
	must(t, err)
	_, err = cluster.Admin.DeleteRecords(ctx, ends.Offsets())
	must(t, err)
	later := event("a", "evt_later")
	later.ReceivedAt = time.Now()
	must(t, cluster.Write(ctx, later.Record(cluster.Topics.Events())))
	plan, err = PrepareConfirmation(ctx, inst, nil, first.ID)
	must(t, err)
	_, err = plan.Run(ctx, "al", false)
	must(t, err)
	receipts, err := Receipts(ctx, cluster)
	must(t, err)
	if len(receipts) != 1 || receipts[0].Status != StatusConfirmed || receipts[0].Events != 2 {
		t.Errorf("the receipts are %+v", receipts)
	}
	for _, topic := range []string{cluster.Topics.Erasures(), cluster.Topics.Changes()} {
		for record, err := range cluster.Scan(ctx, topic) {
			must(t, err)
			if strings.Contains(string(record.Key)+string(record.Value), "planted") {
				t.Errorf("topic %s has %s", topic, record.Value)
			}
		}
	}
}

func TestAnEventIsFoundWhereOnlyALetterAStateOrTheQuarantineHasIt(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), harness.Cluster(t, harness.Kafka(t))
	must(t, cluster.Migrate(ctx, []string{"removed"}))
	at := time.Now().Add(-time.Second)
	event := func(id string) *schemas.Event {
		return &schemas.Event{Source: "mail", ID: id, ReceivedAt: at, Payload: []byte(`{"to":"jo@example.com"}`)}
	}
	refused := func(body string) *kgo.Record {
		request := schemas.QuarantinedRequest{Source: "mail", ReceivedAt: at, Body: []byte(body)}
		return &kgo.Record{Topic: cluster.Topics.Quarantine(), Key: []byte(schemas.QuarantineRequestKey), Value: request.Encode()}
	}
	letter := schemas.DeadLetter{ID: "dl_1", Processor: "app", Status: schemas.DeadLetterOpen, At: at, Event: *event("dead")}
	must(t, cluster.Write(ctx, letter.Record(cluster.Topics.DLQ()),
		&kgo.Record{Topic: cluster.Topics.State("removed"), Key: schemas.SerialKey(schemas.StateEvent, 1), Value: event("waiting").Encode()},
		refused(`{"to":"jo@example.com","lines":[{"a":1},{"a":2}]}`), refused(`[{"to":"jo@example.com"},{"to":"al@example.com"}]`)))
	plan, err := Prepare(ctx, &operations.Installation{Cluster: cluster}, nil, Request{Values: []string{"JO@example.com"}})
	must(t, err)
	receipt, err := plan.Run(ctx, "jo", false)
	must(t, err)
	// The batch stays in quarantine, since it has another customer's event.
	if receipt.Events != 2 || receipt.DeadLetters != 1 || receipt.Quarantined != 1 || receipt.UnfinishedCount != 2 {
		t.Errorf("the receipt is %+v", receipt)
	}
	for _, topic := range receipt.Topics {
		if waits := topic.Topic == cluster.Topics.State("removed"); topic.Copies > 0 && topic.GoneBy.IsZero() != waits {
			t.Errorf("the receipt has %+v", topic)
		}
	}
	var latest *kgo.Record
	for record, err := range cluster.Scan(ctx, cluster.Topics.DLQ()) {
		must(t, err)
		latest = record
	}
	if letter, err := schemas.ParseDeadLetter(latest); err != nil || len(latest.Value) > 0 || !letter.Erased || letter.Status != schemas.DeadLetterDiscarded {
		t.Errorf("the letter is %+v: %v", letter, err)
	}
}

func TestAnEventThatArrivesWhileTheSearchBeginsIsListed(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), harness.Cluster(t, harness.Kafka(t))
	// It is stamped after the search began, and is in the topic when the search gets there.
	event := schemas.Event{Source: "shops", ID: "evt_1", ReceivedAt: time.Now().Add(time.Minute), Payload: []byte(`["cus_planted"]`)}
	must(t, cluster.Write(ctx, event.Record(cluster.Topics.Events())))
	inst := &operations.Installation{Cluster: cluster}
	plan, err := Prepare(ctx, inst, nil, Request{Values: []string{"cus_planted"}})
	must(t, err)
	_, err = plan.Run(ctx, "jo", false)
	must(t, err)
	erased, err := inst.Erased(ctx)
	must(t, err)
	event.Payload = nil // a row of ClickHouse is judged without it
	if !erased.Has(&event) || erased.Latest().After(time.Now()) {
		t.Errorf("the erasure of %s has the events %v", erased.Latest(), plan.Events())
	}
}

func TestASearchOnSeveralCoresKeepsEveryMatchInOrder(t *testing.T) {
	t.Parallel()
	const events = 3000
	hash := erasure.EventHash("shops", "", "listed")
	records := func(yield func(*kgo.Record, error) bool) {
		for i := range events {
			event := schemas.Event{Source: "shops", ID: []string{"listed", "other"}[i%2], ReceivedAt: time.Now(), Payload: make([]byte, 1000)}
			record := event.Record("events")
			record.Offset = int64(i)
			if !yield(record, nil) {
				return
			}
		}
	}
	var next int64
	for match, err := range erasedEvents(records, erasure.NewSet(&schemas.Erasure{Events: hash[:]})) {
		must(t, err)
		if match.record.Offset != next {
			t.Fatalf("got offset %d, want %d", match.record.Offset, next)
		}
		next += 2
	}
	if next != events {
		t.Errorf("the matches end before offset %d", next)
	}
}

func TestARepeatDoesNotPromiseToFinishWhatAnEarlierRunDropped(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), harness.Cluster(t, harness.Kafka(t))
	must(t, cluster.Migrate(ctx, []string{"removed"}))
	wait := func(serial int64, id string) {
		event := schemas.Event{Source: "shops", ID: id, ReceivedAt: time.Now(), Payload: []byte(`["cus_planted"]`)}
		must(t, cluster.Write(ctx, &kgo.Record{Topic: cluster.Topics.State("removed"), Key: schemas.SerialKey(schemas.StateEvent, serial), Value: event.Encode()}))
	}
	run := func(drop bool) Receipt {
		plan, err := Prepare(ctx, &operations.Installation{Cluster: cluster}, nil, Request{Values: []string{"cus_planted"}})
		must(t, err)
		receipt, err := plan.Run(ctx, "jo", drop)
		must(t, err)
		return receipt
	}
	wait(1, "evt_1")
	run(true)
	if repeat := run(false); !repeat.Drop {
		t.Errorf("the repeat's receipt is %+v", repeat)
	}
	wait(2, "evt_later")
	if repeat := run(false); repeat.Drop || !strings.Contains(strings.Join(repeat.Notes, " "), "chose to drop 1 of") {
		t.Errorf("with a later event, the receipt is %+v", repeat)
	}
}
