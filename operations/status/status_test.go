package status_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/control"
	"github.com/hookline/hookline/operations/internal/operationstest"
	"github.com/hookline/hookline/operations/status"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/schemas"
)

func down(processors.Event) error { return processors.Unavailable(errors.New("down")) }

// notedBy lists the kinds of change that an operator made.
func notedBy(f *operationstest.Fixture, actor string) (noted string) {
	for record, err := range f.Cluster.Scan(f.T.Context(), f.Cluster.Topics.Changes()) {
		f.Ok(err)
		if change, _ := schemas.ParseChange(record); change.Actor == actor {
			noted += string(change.Kind) + " "
		}
	}
	return noted
}

func TestStatusFollowsAProcessor(t *testing.T) {
	f := operationstest.New(t)
	for i := range 8 {
		e := operationstest.Event(fmt.Sprint(i), fmt.Sprint("in_", i))
		e.ReceivedAt = time.Now().Add(-time.Hour)
		e.Type = fmt.Sprint("invoice.type", i%2) // one failing route does not open the whole handler's breaker
		f.Store(e)
	}
	anHour := func(seconds float64) bool { return seconds >= 3600 && seconds < 3900 }
	if s := f.AwaitStatus("", func(health.Status) bool { return true }); s.State != health.StateDown || s.Lag != 8 || !anHour(s.LagSeconds) || !anHour(s.UnreadSeconds) {
		t.Errorf("before its first run: %+v", s)
	}
	stop := f.Run(down)
	s := f.AwaitStatus("the breaker to open", func(s health.Status) bool {
		return s.State == health.StateBreakerOpen && s.Waiting >= 5 && s.FailingRoutes == 2
	})
	if s.Replicas != 1 || s.Lag+s.Waiting != 8 || !anHour(s.LagSeconds) {
		t.Errorf("in an outage: %+v", s)
	}
	_, _, err := control.Pause(t.Context(), f.Installation, "app", "ada", "migration")
	f.Ok(err)
	if s := f.AwaitStatus("the pause", func(s health.Status) bool { return s.State == health.StatePaused }); !strings.Contains(s.Advice()[0], "by ada") {
		t.Errorf("advice %q", s.Advice())
	}
	earlier, added, err := control.Pause(t.Context(), f.Installation, "app", "bob", "do not resume")
	if err != nil || !added || len(earlier) != 1 || earlier[0].Reason != "migration" {
		t.Errorf("a second pause found %+v, and was added (%t): %v", earlier, added, err)
	}
	if _, err := control.Resume(t.Context(), f.Installation, "app", "ada", 1); !errors.Is(err, control.ErrUnseenPauses) || !strings.Contains(err.Error(), "(do not resume)") {
		t.Errorf("a resume that had seen one pause of two gave %v", err)
	}
	_, err = control.Resume(t.Context(), f.Installation, "app", "ada", 2)
	f.Ok(err)
	f.AwaitStatus("the pause to end", func(s health.Status) bool { return s.Pause == nil })
	stop()
	if s := f.AwaitStatus("app to be down", func(s health.Status) bool { return s.State == health.StateDown }); !s.BreakerOpenedAt.IsZero() || len(s.Failing) > 0 {
		t.Error("a breaker is open or a route is failing, though no process makes calls")
	}

	if noted := notedBy(f, "ada"); noted != "pause resume " {
		t.Errorf("noted %q", noted)
	}
	if _, _, err := control.Pause(t.Context(), f.Installation, "ap", "", ""); !errors.Is(err, operations.ErrNotFound) {
		t.Errorf("a slip in the name gave %v", err)
	}
}

func TestTheLagOfAProcessorThatHasNotRunCountsFromItsStart(t *testing.T) {
	f := operationstest.New(t)
	f.Store(operationstest.Event("before", "in_1"))
	f.Ok(f.Cluster.Migrate(t.Context(), []string{"late"}))
	f.Store(operationstest.Event("after", "in_1"))
	for start, want := range map[string]int64{"": 1, "earliest": 2, "latest": 0} {
		cfg := f.Processors["app"]
		if start != "" {
			f.Ok(cfg.Start.UnmarshalText([]byte(start)))
		}
		f.Processors["late"] = cfg
		if status, err := f.Status.Of(t.Context(), "late"); err != nil || status.Lag != want {
			t.Errorf("start %q gave a lag of %d, %v", start, status.Lag, err)
		}
	}
}

// lose stores an event, and deletes all that the topic holds.
func lose(f *operationstest.Fixture, e schemas.Event) {
	f.Store(e)
	ends, err := f.Cluster.Admin.ListEndOffsets(f.T.Context(), f.Cluster.Topics.Events())
	f.Ok(err)
	_, err = f.Cluster.Admin.DeleteRecords(f.T.Context(), ends.Offsets())
	f.Ok(err)
}

func TestLossStopsAProcessorUntilItIsAccepted(t *testing.T) {
	f := operationstest.New(t)
	lose(f, operationstest.Event("lost", "in_1"))
	f.Store(operationstest.Event("kept", "in_1"))
	f.Run(operationstest.Succeed)

	s := f.AwaitStatus("the stop", func(s health.Status) bool { return s.State == health.StateStopped })
	if s.Lost != 1 || s.Lag != 1 || !strings.Contains(s.Advice()[0], "resume app --accept-loss") || len(f.Called()) != 0 {
		t.Errorf("%+v after %d calls", s, len(f.Called()))
	}
	f.Ok(control.AcceptLoss(t.Context(), f.Installation, "app", "ada"))
	f.AwaitStatus("app to go on", func(s health.Status) bool { return s.State == health.StateRunning && s.Lag+s.Lost+s.Waiting == 0 })
	if calls := f.Called(); len(calls) != 1 || calls[0].ID != "kept" {
		t.Errorf("calls %+v", calls)
	}
}

func TestARemovedProcessorIsNamedUntilItIsForgotten(t *testing.T) {
	f := operationstest.New(t)
	stop := f.Run(down)
	f.Store(operationstest.Event("waiting", "in_1"))
	f.AwaitStatus("an event to wait", func(s health.Status) bool { return s.Waiting == 1 && s.Lag == 0 })
	without := operationstest.On(t, &operations.Installation{Cluster: f.Cluster})
	for inst, want := range map[*operations.Installation]string{f.Installation: "is in the config", without.Installation: "still runs"} {
		if err := control.ForgetProcessor(t.Context(), inst, "app", "ada"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	stop()
	f.Store(operationstest.Event("unread", "in_2"))
	if _, _, err := control.Pause(t.Context(), f.Installation, "app", "", ""); err != nil {
		t.Fatal(err)
	}

	check := func(when string) {
		removed, err := without.Status.Removed(t.Context())
		f.Ok(err)
		if len(removed) != 1 || removed[0].Waiting != 1 || removed[0].Lag != 1 || !strings.Contains(removed[0].Advice()[0], "hookline forget app") {
			t.Errorf("%s: %+v", when, removed)
		}
	}
	check("with its offsets")
	expired := kadm.TopicsSet{}
	expired.Add(f.Cluster.Topics.Events(), 0, 1, 2)
	_, err := f.Cluster.Admin.DeleteOffsets(t.Context(), f.Cluster.Topics.ProcessorGroup("app"), expired)
	f.Ok(err)
	check("after its offsets expired")

	f.Ok(control.ForgetProcessor(t.Context(), without.Installation, "app", "ada"))
	if noted := notedBy(f, "ada"); noted != "forget " {
		t.Errorf("noted %q", noted)
	}
	facts, err := f.Facts(t.Context())
	f.Ok(err)
	delete(facts, schemas.ControlHome)
	if len(facts) != 0 {
		t.Errorf("facts are left: %q", facts)
	}
	harness.Eventually(t, "the state topic to go", func() bool {
		_, err := f.Cluster.Describe(t.Context(), f.Cluster.Topics.State("app"))
		return err != nil
	})
}

func TestAcceptingOneLossDoesNotCoverALaterOne(t *testing.T) {
	f := operationstest.New(t)
	lose(f, operationstest.Event("accepted", "in_1"))
	f.Ok(control.AcceptLoss(t.Context(), f.Installation, "app", "ada"))
	lose(f, operationstest.Event("later", "in_1"))
	if s, err := f.Status.Of(t.Context(), "app"); err != nil || s.Lost != 1 {
		t.Errorf("%d are lost: %v", s.Lost, err)
	}
	f.Store(operationstest.Event("kept", "in_1"))
	f.Run(operationstest.Succeed)
	f.AwaitStatus("app to stop or go on", func(s health.Status) bool { return s.State == health.StateStopped || len(f.Called()) > 0 })
	if len(f.Called()) > 0 {
		t.Fatal("it went on past a loss that nobody accepted")
	}
	f.Ok(control.AcceptLoss(t.Context(), f.Installation, "app", "ada"))
	harness.Eventually(t, "app to go on", func() bool { return len(f.Called()) == 1 })
}

func TestAnInstallationThatNeverStartedSaysSo(t *testing.T) {
	cluster, err := kafka.Connect(harness.Kafka(t), harness.Log(t))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	reader := status.Open(&operations.Installation{Cluster: cluster})
	defer reader.Close()
	if _, err := reader.All(t.Context()); err == nil || !strings.Contains(err.Error(), "hookline migrate") {
		t.Errorf("got %v", err)
	}
}

func TestMain(m *testing.M) { harness.Main(m) }
