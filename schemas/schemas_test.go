package schemas_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/hookline/hookline/schemas"
)

func drawTime(t *rapid.T) time.Time { return time.UnixMicro(rapid.Int64Range(1, 4e15).Draw(t, "time")) }
func drawText(t *rapid.T) string    { return rapid.String().Draw(t, "text") }

func drawEvent(t *rapid.T) schemas.Event {
	e := schemas.Event{
		DeliveryID: drawText(t), ReceivedAt: drawTime(t), Source: "s" + drawText(t), Tenant: drawText(t), ID: "e" + drawText(t),
		Type: drawText(t), ObjectKind: drawText(t), ObjectID: drawText(t), Origin: schemas.OriginWebhook,
		Window:  time.Duration(rapid.IntRange(0, 1e6).Draw(t, "window")) * time.Second,
		Payload: append([]byte{}, rapid.SliceOf(rapid.Byte()).Draw(t, "payload")...),
	}
	if rapid.Bool().Draw(t, "versioned") {
		e.Version = schemas.Version{Known: true, Value: rapid.Int64().Draw(t, "version"), Stage: rapid.Int8().Draw(t, "stage"), Facet: drawText(t)}
		e.Headers = []schemas.Header{{Name: "X-One", Value: "a: b"}, {Name: "X-Two"}}
		e.Origin, e.OccurredAt = schemas.OriginReconciled, drawTime(t)
	}
	if rapid.Bool().Draw(t, "replayed") {
		replay := schemas.Replay{ID: drawText(t), Processor: drawText(t), Force: rapid.Bool().Draw(t, "force"), DeadLetter: drawText(t), IdempotencyKey: drawText(t)}
		return e.Replayed(replay, drawText(t), drawTime(t))
	}
	return e
}

func same[T any](t *rapid.T, got, want T, err error) {
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestAnEventComesBackFromEveryPlaceThatStoresIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		event := drawEvent(t)
		got, err := schemas.ParseEvent(event.Record("events"))
		same(t, got, event, err)
		got, err = schemas.DecodeEvent(event.Encode())
		same(t, got, event, err)
		letter := schemas.DeadLetter{ID: "dl_1", Error: "boom", Event: event}
		record := letter.Record("dlq")
		parsed, err := schemas.ParseDeadLetter(record)
		same(t, parsed, letter, err)
		if record.Value == nil {
			t.Fatal("the dead letter is a tombstone")
		}
	})
}

func TestRowsAndProgressComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := func() int { return rapid.IntRange(0, 1e9).Draw(t, "number") }
		delivery := schemas.Delivery{
			ID: drawText(t), ReceivedAt: drawTime(t), Source: drawText(t), Tenant: drawText(t), Outcome: "accepted", Reason: drawText(t), Status: number(),
			Latency: time.Duration(number()) * time.Microsecond, Count: int64(number()), Events: number(), EventID: drawText(t),
			EventType: drawText(t), BodyBytes: int64(number()), HungUp: true, Remote: drawText(t),
			Batch: []schemas.BatchItem{{EventID: "a", Tenant: drawText(t), Duplicate: true}, {EventID: "b", EventType: drawText(t)}},
		}
		attempt := schemas.Attempt{
			At: drawTime(t), ReceivedAt: drawTime(t), DeliveryID: drawText(t), Processor: drawText(t), Source: drawText(t), Tenant: drawText(t),
			EventID: drawText(t), EventType: drawText(t), ObjectID: drawText(t), Origin: "webhook", Outcome: "failed", ErrorClass: "handler",
			Error: drawText(t), Response: drawText(t), Number: number(), Status: number(), Latency: time.Duration(number()) * time.Microsecond, Stale: true,
		}
		rows := 0
		for got, err := range schemas.Deliveries(delivery.AppendTo(delivery.AppendTo(nil))) {
			same(t, got, delivery, err)
			rows++
		}
		for got, err := range schemas.Attempts(attempt.AppendTo(attempt.AppendTo(nil))) {
			same(t, got, attempt, err)
			rows++
		}
		same(t, rows, 4, nil)

		progress := schemas.Progress{
			Object: schemas.HashOf(drawText(t)), Bytes: number(), ReceivedAt: drawTime(t), Version: drawEvent(t).Version, Turn: int64(number()),
			Stale: true, Attempts: number(), Deferrals: number(), Due: drawTime(t), Suspicion: schemas.OnTrial,
			Failures: []schemas.Failure{{At: drawTime(t), Attempt: number(), Deferred: true, Class: "timeout", Error: drawText(t), Status: number(), Response: drawText(t)}},
		}
		got, err := schemas.ParseProgress(progress.Encode())
		same(t, got, progress, err)
	})
}

func TestADamagedPackEndsWithAnError(t *testing.T) {
	pack := (&schemas.Attempt{EventID: "evt_1"}).AppendTo(nil)
	for end := range pack {
		var last error
		for _, err := range schemas.Attempts(pack[:end]) {
			last = err
		}
		want := "ends in the middle of a field"
		switch end {
		case 0:
			want = "does not start with a format"
		case 1: // the format alone is a pack of no rows
			want = "<nil>"
		}
		if !strings.Contains(fmt.Sprint(last), want) {
			t.Errorf("the first %d bytes gave %v, want %s", end, last, want)
		}
	}
	pack[0]++
	var errs []error
	for _, err := range schemas.Attempts(pack) {
		errs = append(errs, err)
	}
	if len(errs) != 1 || !errors.Is(errs[0], schemas.ErrNewerFormat) {
		t.Errorf("a newer pack gave %v", errs)
	}
}

func TestTenantsAndObjectsNeverCollide(t *testing.T) {
	a := schemas.Event{Source: "s", Tenant: "a/b", ObjectKind: "c", ObjectID: "1", ID: "c1"}
	b := schemas.Event{Source: "s", Tenant: "a", ObjectKind: "b/c", ObjectID: "1", ID: "/bc1"}
	if string(a.AppendKey(nil)) == string(b.AppendKey(nil)) || a.Object() == b.Object() || a.Identity() == b.Identity() {
		t.Error("two tenants share a key, an object or an identity")
	}
}

func TestTheIdempotencyKeyNamesOneEventForOneProcessor(t *testing.T) {
	event := schemas.Event{Source: "s", ID: "evt_1", DeliveryID: "first"}
	again := event
	again.DeliveryID = "second"
	if key := event.IdempotencyKey("a"); key != again.IdempotencyKey("a") || key == event.IdempotencyKey("b") {
		t.Error("the key depends on the delivery, or not on the processor")
	}
	event.Window, again.Window = time.Hour, time.Hour
	if event.IdempotencyKey("a") == again.IdempotencyKey("a") {
		t.Error("an equal body past its window would be ignored by an idempotent handler")
	}
}

func TestADeadLetterWithHugeFailuresStillFitsItsTopic(t *testing.T) {
	letter := schemas.DeadLetter{Event: schemas.Event{ID: "e"}}
	for n := range 24 {
		letter.Failures = append(letter.Failures, schemas.Failure{Attempt: n + 1, Response: strings.Repeat("<", 4096)})
	}
	record := letter.Record("dlq")
	got, err := schemas.ParseDeadLetter(record)
	if size := len(record.Headers[len(record.Headers)-1].Value); err != nil || size > 128<<10 || got.Failures[len(got.Failures)-1].Attempt != 24 {
		t.Errorf("%d bytes, %d failures, %v", size, len(got.Failures), err)
	}
}

func TestAForeignRecordIsNamedByItsPlace(t *testing.T) {
	event, err := schemas.ParseEvent(&kgo.Record{Partition: 2, Offset: 7, Value: []byte("x"), Timestamp: time.Now()})
	if err == nil || !strings.Contains(err.Error(), "hookline did not write it") || event.ID != "record-2-7" {
		t.Errorf("%+v, %v", event, err)
	}
}

func TestADeliveryIDIsAVersion7UUIDOfItsTime(t *testing.T) {
	at := time.UnixMilli(1_800_000_000_123)
	id := uuid.MustParse(schemas.NewDeliveryID(at))
	if !time.Unix(id.Time().UnixTime()).Equal(at) || id.Version() != 7 || id.Variant() != uuid.RFC4122 {
		t.Errorf("%s", id)
	}
}
