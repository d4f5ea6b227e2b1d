package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"sync"
	"testing"

	"github.com/hookline/hookline/internal/harness"
)

func TestFiftySimultaneousCopiesMakeOneCall(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, harness.Kafka(t), nil)
	p.serve()
	start := make(chan struct{})
	var copies sync.WaitGroup
	for range 50 {
		copies.Go(func() {
			<-start
			if status := p.send("evt_1", "cus_1"); status != http.StatusOK {
				t.Errorf("a copy got %d", status)
			}
		})
	}
	close(start)
	copies.Wait()
	// An object's events are handled in order, so every copy is decided before this one is called.
	p.store("evt_after", "cus_1")
	p.awaitCall("evt_after")

	if calls := p.handler.For("evt_1"); len(calls) != 1 || string(calls[0].Body) != stripeEvent("evt_1", "cus_1") {
		t.Errorf("got %d calls: %q", len(calls), calls)
	}
	awaitRows(t, p.Folder, "SELECT status, sum(count) FROM deliveries WHERE event_id = 'evt_1' GROUP BY status", "200 50")
	awaitRows(t, p.Folder, `SELECT countIf(outcome = 'succeeded'), count() = (SELECT count() FROM events WHERE event_id = 'evt_1')
		FROM attempts WHERE event_id = 'evt_1'`, "1 1")
}

func TestIdenticalBodiesWithDifferentDeliveryIDsMakeTwoCalls(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, harness.Kafka(t), nil)
	p.serve("ingress", "processors")
	const body = `{"action": "started", "repository": {"id": 7}, "sender": {"id": 9}}`
	mac := hmac.New(sha256.New, []byte(sourceSecret))
	mac.Write([]byte(body))
	ids := []string{"72d3162e-cc78-11e3-81ab-4c9367dc0958", "8f0e2a10-cc78-11e3-81ab-4c9367dc0958"}
	for _, id := range ids {
		header := http.Header{"X-Github-Delivery": {id}, "X-Github-Event": {"watch"}, "X-Hub-Signature-256": {"sha256=" + hex.EncodeToString(mac.Sum(nil))}}
		if status := p.post("code", body, header); status != http.StatusOK {
			t.Fatalf("delivery %s got %d", id, status)
		}
	}
	first, second := p.awaitCall(ids[0]), p.awaitCall(ids[1])
	if key := first.Header.Get("Idempotency-Key"); key == second.Header.Get("Idempotency-Key") {
		t.Errorf("both calls have the idempotency key %q", key)
	}
}
