package replay_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/internal/operationstest"
	"github.com/hookline/hookline/operations/replay"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/schemas"
)

func prepare(f *operationstest.Fixture, request replay.Request) *replay.Plan {
	request.Processor = "app"
	plan, err := replay.Prepare(f.T.Context(), f.Installation, f.Queue, request)
	f.Ok(err)
	f.T.Cleanup(plan.Close)
	return plan
}

// handleStored runs the processor until it has finished what is stored, since only such events are replayed.
func handleStored(f *operationstest.Fixture) {
	stop := f.Run(operationstest.Succeed)
	f.Drain()
	stop()
}

func TestAReplayLeavesOutWhatAProcessorThatHasNeverRunWillRead(t *testing.T) {
	f := operationstest.New(t)
	f.Store(operationstest.Event("before", "in_1"))
	f.Ok(f.Cluster.Migrate(t.Context(), []string{"new"}))
	f.Store(operationstest.Event("after", "in_1"))
	for _, c := range []struct {
		processor, start string
		unfinished       int
	}{
		{"app", "", 2},
		{"new", "", 1},
		{"new", "earliest", 2},
		{"new", "2020-01-01", 2},
		{"new", "latest", 0},
		{"unseen", "earliest", 2},
	} {
		var cfg spec.Config
		cfg.Defaults()
		if c.start != "" {
			f.Ok(cfg.Start.UnmarshalText([]byte(c.start)))
		}
		f.Processors[c.processor] = cfg
		plan, err := replay.Prepare(t.Context(), f.Installation, f.Queue, replay.Request{Processor: c.processor})
		f.Ok(err)
		plan.Close()
		if plan.Unfinished != c.unfinished || plan.Events != 2-c.unfinished {
			t.Errorf("for %+v, planned %+v", c, plan)
		}
	}
	f.Processors["unseen"] = f.Processors["app"]
	_, err := replay.Prepare(t.Context(), f.Installation, f.Queue, replay.Request{Processor: "unseen"})
	if err == nil || !strings.Contains(err.Error(), "would start after the replay") {
		t.Errorf("a replay that its processor would never read gave %v", err)
	}
}

func TestAReplayLeavesOutWhatWouldRunTwiceOrNotAtAll(t *testing.T) {
	f := operationstest.New(t)
	stop := f.Run(func(e processors.Event) error {
		switch {
		case e.ID == "dead":
			return operationstest.Refuse(e)
		case e.ID == "retried" || e.Origin == "replay":
			return processors.RetryAfter(time.Hour, errors.New("busy"))
		}
		return nil
	})
	older, newer := operationstest.Event("older", "in_1"), operationstest.Event("newer", "in_1")
	older.Version, newer.Version = schemas.Version{Known: true, Value: 1}, schemas.Version{Known: true, Value: 2}
	f.Store(older, newer, operationstest.Event("dead", "in_2"), operationstest.Event("retried", "in_3"))
	f.AwaitStatus("one event to wait", func(s health.Status) bool { return s.Lag == 0 && s.Waiting == 1 && s.OpenDeadLetters == 1 })
	plan := prepare(f, replay.Request{ID: "first"})
	if plan.Events != 1 || plan.Sample[0].EventID != "newer" || plan.Stale != 1 || plan.Dead != 1 || plan.Unfinished != 1 {
		t.Fatalf("planned %+v", plan)
	}
	_, err := replay.Send(t.Context(), f.Installation, plan, operations.Action{By: "ada"})
	if replays := f.Replays(); err != nil || len(replays) != 1 || replays[0].Replay.By != "ada" {
		t.Fatalf("replayed %+v: %v", replays, err)
	}
	f.AwaitStatus("the replay to wait", func(s health.Status) bool { return s.Waiting == 2 })
	stop()
	f.Store(operationstest.Event("unread", "in_3"))
	// A request is not in its own way, but another has to wait for it.
	for id, unfinished := range map[string]int{"first": 2, "second": 3} {
		if plan := prepare(f, replay.Request{ID: id, Force: true}); plan.Unfinished != unfinished || plan.Stale != 0 || plan.Matched() != 5 {
			t.Errorf("as %s, planned %+v", id, plan)
		}
	}
}

func TestAReplaySendsEachSelectedEventOnceWithANewKey(t *testing.T) {
	f := operationstest.New(t)
	f.Run(operationstest.Succeed)
	other := operationstest.Event("evt_2", "ch_1")
	other.Type = "charge.failed"
	f.Store(operationstest.Event("evt_1", "in_1"), operationstest.Event("evt_1", "in_1"), other)
	f.Drain()

	for round := 1; round <= 2; round++ {
		plan := prepare(f, replay.Request{})
		if plan.Events != 1 || plan.Unselected != 1 || plan.Sample[0].EventID != "evt_1" {
			t.Fatalf("planned %+v", plan)
		}
		for range 2 { // under one ID
			if sent, err := replay.Send(t.Context(), f.Installation, plan, operations.Action{}); sent != 1 || err != nil {
				t.Fatalf("sent %d: %v", sent, err)
			}
		}
		f.Drain()
		keys := map[string]bool{}
		for _, call := range f.Called() {
			keys[call.IdempotencyKey] = true
		}
		if len(f.Called()) != 1+round || len(keys) != 1+round {
			t.Fatalf("after replay %d: %d calls with %d keys", round, len(f.Called()), len(keys))
		}
	}
}

func TestAReplayChoosesEvents(t *testing.T) {
	f := operationstest.New(t)
	old, voided, elsewhere := operationstest.Event("old", "in_1"), operationstest.Event("voided", "in_1"), operationstest.Event("elsewhere", "in_2")
	old.ReceivedAt, voided.Type, elsewhere.Source = time.Now().Add(-2*time.Hour), "invoice.voided", "code"
	f.Store(old, voided, elsewhere)
	handleStored(f)
	hourAgo := time.Now().Add(-time.Hour)
	for want, filters := range map[string][]operations.EventFilter{
		"old":       {{EventIDs: []string{"old", "unknown"}}, {Until: hourAgo}},
		"voided":    {{Types: []string{"*.voided"}}, {Object: "in_1", Since: hourAgo}},
		"elsewhere": {{Source: "code"}},
	} {
		for _, filter := range filters {
			plan := prepare(f, replay.Request{Filter: filter})
			if plan.Events != 1 || plan.Sample[0].EventID != want {
				t.Errorf("%+v chose %+v, want %s", filter, plan.Sample, want)
			}
		}
	}
}

func TestEqualBodiesPastTheirWindowAreReplayedAsTwoEvents(t *testing.T) {
	f := operationstest.New(t)
	for _, ago := range []time.Duration{time.Hour, time.Hour - time.Second, 0} {
		e := operationstest.Event("hash", "in_1")
		e.ReceivedAt, e.Window, e.DeliveryID = time.Now().Add(-ago), time.Minute, ago.String()
		f.Store(e)
	}
	handleStored(f)
	plan := prepare(f, replay.Request{})
	_, err := replay.Send(t.Context(), f.Installation, plan, operations.Action{})
	f.Ok(err)
	if replays := f.Replays(); len(replays) != 2 || replays[0].Identity() == replays[1].Identity() {
		t.Errorf("replayed %+v", replays)
	}
}

func TestAReplayTellsAFilterThatFailsFromOneThatSaysNo(t *testing.T) {
	f := operationstest.New(t)
	cfg := f.Processors["app"]
	cfg.Filter = "event.payload.amount > 100"
	f.Processors["app"] = cfg
	small, large := operationstest.Event("small", "in_1"), operationstest.Event("large", "in_1")
	small.Payload, large.Payload = []byte(`{"amount": 1}`), []byte(`{"amount": 101}`)
	f.Store(small, large, operationstest.Event("odd", "in_1"))
	handleStored(f)
	plan := prepare(f, replay.Request{})
	if plan.Events != 1 || plan.Unselected != 1 || plan.Undecided != 1 || !strings.Contains(plan.FilterError, "event odd: filter: no such key: amount") {
		t.Errorf("planned %+v", plan)
	}
	if sent, err := replay.Send(t.Context(), f.Installation, plan, operations.Action{}); sent != 1 || err != nil {
		t.Errorf("sent %d: %v", sent, err)
	}
}

func TestAReplaySaysWhatKafkaNoLongerHolds(t *testing.T) {
	f := operationstest.New(t)
	began := time.Now()
	missing := func(since time.Time) *schemas.Shortfall {
		plan := prepare(f, replay.Request{Filter: operations.EventFilter{Since: since}})
		return plan.Missing
	}
	f.Store(operationstest.Event("evt_1", "in_1"), operationstest.Event("evt_2", "in_1"))
	if got := missing(began.AddDate(0, 0, -60)); got != nil {
		t.Errorf("a young topic: %v", got)
	}
	ends, err := f.Cluster.Admin.ListEndOffsets(t.Context(), f.Cluster.Topics.Events())
	f.Ok(err)
	_, err = f.Cluster.Admin.DeleteRecords(t.Context(), ends.Offsets())
	f.Ok(err)
	f.Store(operationstest.Event("evt_3", "in_1"))
	if got := missing(began.AddDate(0, 0, -60)); got == nil || got.MostRecords != 2 || got.Since.Before(began.Add(-time.Hour)) {
		t.Errorf("after a deletion: %v", got)
	}
	if got := missing(time.Now()); got != nil {
		t.Errorf("a stretch after the deletion: %v", got)
	}
}

func TestMain(m *testing.M) { harness.Main(m) }
