package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/schemas"
)

const quickRetry = "retry: {attempts: 2, initial: 20ms, max: 50ms, outage_grace: 0s}"

func posting(name, onStale, url string) string {
	return fmt.Sprintf("%s: {on_stale: %s, %s, http: {url: %q}}", name, onStale, quickRetry, url)
}

func TestAReplayedDeadLetterDoesNotOverwriteNewerStateUnlessForced(t *testing.T) {
	t.Parallel()
	var fixed atomic.Bool
	app := harness.NewRecorder(t, func(w http.ResponseWriter, call harness.Call) {
		if call.EventID == "old" && !fixed.Load() {
			http.Error(w, "no such \x1b[2Jplan", http.StatusInternalServerError)
		}
	})
	f := newFleet(t, posting("mirror", "skip", app.URL))
	f.serve()
	old := versioned("old", "cus_1", 1)
	old.Headers, old.Payload = []schemas.Header{{Name: "Stripe-Signature", Value: "t=1"}}, []byte("\x1b]0;title\a")
	f.store(old, versioned("new", "cus_1", 2))
	f.drain()

	f.prints("dlq list --processor mirror --type customer.* --error PLAN --since 1h", "old", `HTTP 500 Internal Server Error: no such \x1b[2Jplan`)
	f.prints("dlq show old", "attempt 1", "attempt 2", "Stripe-Signature: [redacted]", `\x1b]0;title\a`)
	f.prints("dlq show old --json", `"payload": "\u001b]0;title\u0007"`, `"status": 500`)
	if payload := f.Run("dlq", "show", "old", "--payload"); payload != string(old.Payload) {
		t.Errorf("the payload came out as %q", payload)
	}
	f.prints("dlq replay", "error:", "--all")
	f.prints("dlq replay --all --force", "error:", "--yes")
	f.prints("dlq discard --all --dry-run --yes", "old")

	fixed.Store(true)
	f.prints("dlq replay --processor mirror --all --yes", "error:", "1 dead letter would be skipped as stale", "--force")
	f.prints("replay --processor mirror old --force --yes", "error:", "nothing was sent")
	f.prints("dlq discard old --yes", "Discarded 1")
	f.prints("dlq list", "No dead letters")
	f.prints("dlq replay old --yes", "error:", "--status discarded")
	f.prints("dlq replay old --status discarded --force --yes", "Replayed 1")
	f.drain()
	calls := app.For("old")
	if len(calls) != 3 || calls[2].Header.Get("Hookline-Stale") != "true" || calls[2].Header.Get("Idempotency-Key") != calls[0].Header.Get("Idempotency-Key") {
		t.Errorf("after the forced replay the handler has had %+v", calls)
	}

	f.prints("replay --processor mirror --object cus_1 --yes", "Sent 1 event")
	f.drain()
	if calls := app.For("new"); len(app.For("old")) != 3 || len(calls) != 2 || calls[0].Header.Get("Idempotency-Key") == calls[1].Header.Get("Idempotency-Key") {
		t.Errorf("after a replay from the topic the handler has had %+v", app.Calls())
	}
}

func TestAnOutagePastTheRetryScheduleMakesNoDeadLetters(t *testing.T) {
	t.Parallel()
	address := harness.FreeAddress(t)
	f := newFleet(t, posting("app", "deliver", "http://"+address))
	f.serve()
	const events = 60
	for i := range events {
		f.store(versioned(fmt.Sprint(i), fmt.Sprint("cus_", i%6), i))
	}
	harness.Eventually(t, "an event to fail more often than its attempts allow", func() bool {
		failures := map[string]int{}
		for record, err := range f.cluster.Scan(t.Context(), f.cluster.Topics.Attempts()) {
			if err != nil {
				t.Fatal(err)
			}
			for attempt, err := range schemas.Attempts(record.Value) {
				if err != nil {
					t.Fatal(err)
				}
				failures[attempt.EventID]++
				if failures[attempt.EventID] > 2 {
					return true
				}
			}
		}
		return false
	})
	f.await("the breaker to open", func(s health.Status) bool { return s.State == health.StateBreakerOpen })

	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	got := map[string]int{}
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		mu.Lock()
		defer mu.Unlock()
		got[r.Header.Get("Hookline-Event-Id")+" at attempt "+r.Header.Get("Hookline-Attempt")]++
	})}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	defer server.Close()
	f.drain()
	mu.Lock()
	defer mu.Unlock()
	for i := range events {
		if call := fmt.Sprint(i, " at attempt 1"); got[call] != 1 {
			t.Errorf("%d calls for event %s", got[call], call)
		}
	}
	f.prints("dlq list --status any", "No dead letters")
}

func TestAPauseHoldsAcrossARestart(t *testing.T) {
	t.Parallel()
	app := harness.NewRecorder(t, nil)
	f := newFleet(t, posting("held", "deliver", app.URL+"/held"), posting("free", "deliver", app.URL+"/free"))
	first := f.serve()
	f.prints("pause held --reason migration", "Paused held")
	if err := first.Stop(); err != nil {
		t.Fatal(err)
	}
	f.store(versioned("evt_1", "cus_1", 1))
	f.serve()
	f.await("both to run, and one to finish", func(s health.Status) bool { return s.Replicas == 1 && (s.Processor == "held" || s.Lag == 0) })
	harness.Eventually(t, "held to own its partitions", func() bool {
		offsets, err := f.cluster.Admin.FetchOffsets(t.Context(), f.cluster.Topics.ProcessorGroup("held"))
		return err == nil && len(offsets[f.cluster.Topics.Events()]) == int(f.broker.Partitions)
	})
	f.prints("status", "paused", "(migration)", "hookline resume held")
	if calls := app.Calls(); len(calls) != 1 || calls[0].Path != "/free" {
		t.Fatalf("while paused: %+v", calls)
	}
	f.prints("resume held", "Resumed held")
	f.drain()
	if len(app.Calls()) != 2 {
		t.Errorf("after resuming: %+v", app.Calls())
	}
}

func TestARenamedProcessorAndALossAreNamedWithTheWayOut(t *testing.T) {
	t.Parallel()
	app := harness.NewRecorder(t, nil)
	f := newFleet(t, posting("before", "deliver", app.URL))
	if err := f.cluster.Migrate(t.Context(), []string{"before", "after"}); err != nil {
		t.Fatal(err)
	}
	f.store(versioned("lost", "cus_1", 1))
	ends, err := f.cluster.Admin.ListEndOffsets(t.Context(), f.cluster.Topics.Events())
	if err == nil {
		_, err = f.cluster.Admin.DeleteRecords(t.Context(), ends.Offsets())
	}
	if err != nil {
		t.Fatal(err)
	}
	f.store(versioned("kept", "cus_1", 2))
	f.configure(posting("after", "deliver", app.URL))
	f.serve().Await("hookline forget before")
	f.prints("status", "removed", "2 unread records", "hookline forget before")
	f.prints("forget after --yes", "error:", "is in the config")
	f.prints("forget before", "error:", "--yes")
	f.prints("forget before --yes", "Forgot before")

	f.await("the stop", func(s health.Status) bool { return s.State == health.StateStopped })
	f.prints("status", "has stopped in partition", "resume after --accept-loss")
	f.prints("resume after", "error:", "still stopped")
	f.prints("resume after --accept-loss", "may go on")
	f.drain()
	if calls := app.Calls(); len(calls) != 1 || calls[0].EventID != "kept" {
		t.Errorf("calls %+v", calls)
	}
}

func TestAnEventThatKillsItsWorkerEndsInTheDLQ(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "fragile: {on_stale: deliver, "+quickRetry+", go: {}}")
	running := f.work("fragile")
	events := []schemas.Event{versioned("poison", "cus_0", 1)}
	for i := range 10 {
		events = append(events, versioned(fmt.Sprint("sound-", i), fmt.Sprint("cus_", i%5), 2+i))
	}
	f.store(events...)
	output := ""
	f.await("the worker to live through its backlog", func(s health.Status) bool {
		if running.Exited() {
			output += running.Output()
			running = f.work("fragile")
		}
		return s.Lag+s.Waiting == 0
	})
	if dead := runJSON[deadletters.Letter](f, "dlq", "list"); len(dead) != 1 || dead[0].EventID != "poison" || dead[0].ErrorClass != schemas.ClassCrash {
		t.Errorf("dead letters %+v", dead)
	}
	for _, event := range events[1:] {
		if !strings.Contains(output+running.Output(), "handled "+event.ID) {
			t.Errorf("%s was not handled", event.ID)
		}
	}
}
