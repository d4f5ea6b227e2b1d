package clickhouse

import (
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/schemas"
)

// knownTraffic is spread unevenly over two minutes, so that an average of minutes would be wrong. Its
// times are powers of two, which the sketches hold exactly.
func (f *fixture) knownTraffic(busy time.Time) {
	const ms = time.Millisecond
	quiet, topics := busy.Add(time.Minute), f.cluster.Topics
	var deliveries, attempts []byte
	deliver := func(n int, d schemas.Delivery) {
		for range n {
			deliveries = d.AppendTo(deliveries)
		}
	}
	deliver(80, schemas.Delivery{ReceivedAt: busy, Source: "billing", Outcome: schemas.DeliveryAccepted, Count: 1, Latency: 4 * ms})
	deliver(8, schemas.Delivery{ReceivedAt: busy, Source: "billing", Outcome: schemas.DeliveryDuplicate, Count: 1, Latency: 2 * ms})
	deliver(2, schemas.Delivery{ReceivedAt: quiet, Source: "billing", Outcome: schemas.DeliveryAccepted, Count: 1, Latency: 2048 * ms, HungUp: true})
	deliver(1, schemas.Delivery{ReceivedAt: quiet, Source: "billing", Outcome: schemas.DeliveryRejected, Reason: "bad_signature", Count: 10})
	deliver(1, schemas.Delivery{ReceivedAt: quiet, Outcome: schemas.DeliveryRejected, Reason: "unknown_source", Count: 500})

	decide := func(n int, eventType string, outcome schemas.AttemptOutcome, a schemas.Attempt) {
		a.Processor, a.Source, a.EventType, a.Outcome, a.ReceivedAt = "app", "billing", eventType, outcome, busy
		for range n {
			attempts = a.AppendTo(attempts)
		}
	}
	soon := busy.Add(64 * ms)
	decide(90, "customer.updated", schemas.AttemptSucceeded, schemas.Attempt{At: soon, Latency: 8 * ms})
	decide(3, "customer.updated", schemas.AttemptSucceeded, schemas.Attempt{At: soon, Latency: 8 * ms, Origin: schemas.OriginReconciled})
	decide(2, "customer.updated", schemas.AttemptSucceeded, schemas.Attempt{At: soon, Latency: 8 * ms, Stale: true})
	decide(4, "customer.updated", schemas.AttemptStale, schemas.Attempt{At: soon, Stale: true})
	decide(5, "customer.updated", schemas.AttemptDuplicate, schemas.Attempt{At: soon, Origin: schemas.OriginReconciled})
	decide(3, "invoice.paid", schemas.AttemptSucceeded, schemas.Attempt{At: busy.Add(65536 * ms), Latency: 8 * ms})
	decide(1, "invoice.paid", schemas.AttemptFailed, schemas.Attempt{At: soon, EventID: "evt_123", Number: 1, Error: "HTTP 500", Latency: 512 * ms})
	decide(1, "invoice.paid", schemas.AttemptDead, schemas.Attempt{At: quiet, EventID: "evt_123", Number: 2, Error: "HTTP 500", Latency: 512 * ms})

	e := event("billing", "evt_123", `{"data": {"object": {"status": "paid"}}}`)
	e.ObjectID = "in_123"
	open := schemas.DeadLetter{ID: "1", At: quiet, Processor: "app", Status: schemas.DeadLetterOpen, Error: "HTTP 500", Event: *e}
	other, discarded := open, open
	other.ID, discarded.ID, discarded.Status = "2", "2", schemas.DeadLetterDiscarded
	start := schemas.Change{At: busy, Kind: schemas.ChangeStart, Version: "v1.2.0", ConfigHash: "abc"}
	f.write(&kgo.Record{Topic: topics.Deliveries(), Value: deliveries}, &kgo.Record{Topic: topics.Attempts(), Value: attempts}, e.Record(topics.Events()),
		open.Record(topics.DLQ()), other.Record(topics.DLQ()), discarded.Record(topics.DLQ()), start.Record(topics.Changes()))
}

func TestEveryDocumentedQueryGivesTheRightAnswer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, harness.ClickHouse(t))
	busy := time.Now().UTC().Add(-2 * time.Hour).Truncate(time.Hour)
	f.knownTraffic(busy)
	f.run(f.sink())

	answers := map[string]string{
		"How is each source doing?":                  "billing 100 0.12 0.08 4",
		"Which event types fail?":                    "app invoice.paid 0.4 0.25",
		"Is the time in the handler, or in waiting?": "app 8 512 64 65536",
		"Duplicates, stale events and recoveries":    "app billing 5 4 2 3",
		"The failure rate by hour":                   busy.Format(time.DateTime) + " 0.12",
		"The p95 answer time by day":                 busy.Format(time.DateOnly) + " 4",
		"Why are requests refused?":                  " unknown_source 500|billing bad_signature 10",
		"What happened to one event?":                "app 1 failed HTTP 500|app 2 dead HTTP 500",
		"An object's history":                        "evt_123 invoice.paid webhook paid",
		"Open dead letters, by error":                "app HTTP 500 1",
		"What changed?":                              fmt.Sprintf("%s.000 start   v1.2.0 abc", busy.Format(time.DateTime)),
	}
	page, err := os.ReadFile("../../docs/analytics.md")
	f.ok(err)
	for _, example := range regexp.MustCompile("### (.+)\n[^#`]*```sql\n([^`]+)```").FindAllStringSubmatch(string(page), -1) {
		want, known := answers[example[1]]
		if !known {
			t.Fatalf("the example %q has no answer here", example[1])
		}
		f.await(example[2], want)
		delete(answers, example[1])
	}
	if len(answers) > 0 {
		t.Errorf("the page lacks %v", answers)
	}
}
