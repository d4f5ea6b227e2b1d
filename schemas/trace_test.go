package schemas_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/hookline/hookline/schemas"
)

const (
	sampled   schemas.TraceParent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	unsampled schemas.TraceParent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-02"
)

func TestAnEventKeepsItsTraceWhereverItIsStored(t *testing.T) {
	event := schemas.Event{ID: "evt_1", Source: "billing", ReceivedAt: time.Now(), Origin: schemas.OriginWebhook, Trace: sampled}
	waiting, _ := schemas.DecodeEvent(event.Encode())
	letter, _ := schemas.ParseDeadLetter((&schemas.DeadLetter{ID: "dl_1", Event: event}).Record("dlq"))
	replayed := event.Replayed(schemas.Replay{ID: "r", Processor: "app"}, "delivery", time.Now())
	replay, _ := schemas.ParseEvent(replayed.Record("events"))
	kept, _ := schemas.ParseQuarantinedRequest((&schemas.QuarantinedRequest{Source: "billing", ReceivedAt: time.Now(), Trace: sampled}).Encode())
	for place, got := range map[string]schemas.TraceParent{"state": waiting.Trace, "letter": letter.Event.Trace, "replay": replay.Trace, "quarantine": kept.Trace} {
		if got != sampled {
			t.Errorf("the %s has the trace %q", place, got)
		}
	}
}

func TestTracesLeaveThePacksRowsAsOlderReadersExpectThem(t *testing.T) {
	var pack schemas.AttemptPack
	var plain []byte
	for _, trace := range []schemas.TraceParent{"", sampled, unsampled, "junk", sampled} {
		attempt := schemas.Attempt{EventID: "evt_1"}
		plain = attempt.AppendTo(plain)
		attempt.Trace = trace
		pack.Add(&attempt)
	}
	record := pack.Record("attempts")
	if !bytes.Equal(record.Value, plain) {
		t.Error("the traces changed the record's value")
	}
	var got []string
	for attempt, err := range schemas.AttemptsIn(record) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, attempt.Trace.SampledID())
	}
	const id = "4bf92f3577b34da6a3ce929d0e0e4736"
	if want := []string{"", id, "", "", id}; !slices.Equal(got, want) {
		t.Errorf("the rows have the traces %q", got)
	}
}
