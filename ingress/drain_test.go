package ingress

import (
	"bytes"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/providers"
	"github.com/hookline/hookline/schemas"
)

func TestAnEventTooLargeForTheTopicsStaysAndIsReportedUntilTheyAreRaised(t *testing.T) {
	t.Parallel()
	broker, dir := harness.Kafka(t), t.TempDir()
	withSpool := func(in *Ingress) {
		var err error
		in.cfg.SpoolDir = dir
		if in.detour, err = openDetour(in.cfg); err != nil {
			t.Fatal(err)
		}
	}
	r := newRig(t, broker, withSpool, func(in *Ingress) {
		in.store.link.Load().maxPayload = 1 << 10
		large := schemas.Event{DeliveryID: "d", ReceivedAt: time.Now(), Source: "github", ID: "large", ObjectID: "1", Origin: schemas.OriginWebhook, Payload: bytes.Repeat([]byte("a"), 2<<10)}
		small := large
		small.ID, small.Payload = "small", []byte("a")
		if err := in.detour.put([]schemas.Event{large, small}, harness.Patience); err != nil {
			t.Fatal(err)
		}
	})
	reports := func() map[string]schemas.Spool {
		facts, err := r.cluster.Facts(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		spools, err := kafka.List[schemas.Spool](facts, schemas.ControlSpool)
		if err != nil {
			t.Fatal(err)
		}
		return spools
	}
	harness.Eventually(t, "the small event to be stored", func() bool { return r.detour.Newest() == 0 })
	r.want("200", r.sample("stripe", providers.Sample{}))
	r.stop()
	if report := reports()[r.detour.ID]; report.Events != 1 || report.Dir != dir || report.Oldest.IsZero() || len(r.events()) != 2 {
		t.Fatalf("it stored %d events and reported %+v", len(r.events()), report)
	}

	r = newRig(t, broker, withSpool)
	r.stop()
	large := 0
	for _, event := range r.events() {
		if event.ID == "large" {
			large++
		}
	}
	if large != 1 || len(reports()) != 0 {
		t.Errorf("the large event is stored %d times, and the reports are %+v", large, reports())
	}
}
