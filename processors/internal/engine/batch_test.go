package engine_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/internal/engine"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/schemas"
)

func TestBatchesKeepEachObjectsOrderAndIsolateABadEvent(t *testing.T) {
	r := newRig(t)
	r.spec.Batch, r.spec.Config.Rate = &spec.Batch{Size: 100, Bytes: 1 << 20}, 200
	var calls atomic.Int32
	r.spec.Handler = processors.BatchFunc(func(_ context.Context, events []processors.Event) error {
		calls.Add(1)
		if slices.ContainsFunc(events, func(e processors.Event) bool { return e.ID == "e1234" }) {
			return processors.Permanent(errors.New("unknown currency"))
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls = append(r.calls, events...)
		return nil
	})
	sent := events("e", 3000, 400)
	for i := range sent {
		sent[i].Type = []string{"invoice.paid", "invoice.created", "invoice.voided"}[i%3]
	}
	r.send(sent...)
	r.start()
	if letter := r.deadLetters(1)[0]; letter.Event.ID != "e1234" || letter.Attempts != 1 {
		t.Errorf("%s died after %d attempts", letter.Event.ID, letter.Attempts)
	}
	r.wantEachOnceInOrder(2999)
	r.await(schemas.AttemptFailed, 0)
	if calls.Load() > 500 {
		t.Errorf("3,000 events took %d calls", calls.Load())
	}
}

// A checkpoint waits for large batches that have been quick. It must not wait for one that then hangs.
func TestABatchThatHangsAmongQuickOnesHoldsUpNoCheckpoint(t *testing.T) {
	r := newRig(t)
	r.spec.Batch = &spec.Batch{Size: 50, Bytes: 1 << 20}
	var hanging atomic.Int32
	release := make(chan struct{})
	r.spec.Handler = processors.BatchFunc(func(ctx context.Context, events []processors.Event) error {
		if slices.ContainsFunc(events, func(e processors.Event) bool { return e.ID == "e2000" }) {
			hanging.Store(int32(len(events)))
			select {
			case <-release:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls = append(r.calls, events...)
		return nil
	})
	r.send(events("e", 4000, 4000)...)
	r.start()
	harness.Eventually(t, "a batch to hang", func() bool { return hanging.Load() > 0 })
	r.await(schemas.AttemptSucceeded, 4000-int(hanging.Load()))
	close(release)
	r.wantEachOnceInOrder(4000)
}

func TestBatchNeedsAHandlerThatTakesBatches(t *testing.T) {
	r := newRig(t)
	r.spec.Batch = &spec.Batch{Size: 100}
	_, err := engine.New([]engine.Processor{r.spec}, t.TempDir(), r.cluster, harness.Log(t), prometheus.NewRegistry())
	if err == nil || !strings.Contains(err.Error(), "processors.BatchFunc") {
		t.Fatalf("got %v", err)
	}
}

func TestATenantGetsNoMoreCallsThanItsLimit(t *testing.T) {
	r := newRig(t)
	r.spec.Config.PerTenant.Concurrency = 3
	release := r.hold()
	sent := events("e", 600, 600)
	for i := range sent {
		sent[i].Tenant = "noisy"
	}
	sent[599].Tenant = "quiet"
	r.send(sent...)
	replica := r.start()
	harness.Eventually(t, "the quiet tenant is called", func() bool {
		return slices.ContainsFunc(r.called(), func(call processors.Event) bool { return call.Tenant == "quiet" })
	})
	r.awaitMetric(replica, "running_calls", 4)
	release()
	r.wantEachOnceInOrder(600)
}
