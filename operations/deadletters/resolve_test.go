package deadletters_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/operations/internal/operationstest"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/schemas"
)

func TestADoubleClickRunsOnceAndALaterReplayRunsAgain(t *testing.T) {
	f := operationstest.New(t)
	f.Run(func(e processors.Event) error {
		if e.Origin == "replay" {
			return nil
		}
		return operationstest.Refuse(e)
	})
	f.Store(operationstest.Event("evt_1", "in_1"))
	f.AwaitStatus("a dead letter", func(s health.Status) bool { return s.OpenDeadLetters == 1 })

	// Both clicks have read the letter before either has marked it.
	listed := f.List(deadletters.Filter{})
	for range 2 {
		_, err := f.Queue.ResolveBatch(t.Context(), listed, schemas.DeadLetterReplayed, operations.Action{By: "ada"})
		f.Ok(err)
	}
	if done, err := f.Queue.Replay(t.Context(), deadletters.ListingOf(listed...), operations.Action{}); done != 0 || err != nil {
		t.Errorf("a third click, after the mark, sent %d: %v", done, err)
	}
	f.Drain()
	resolved := f.List(deadletters.Filter{Status: schemas.DeadLetterReplayed})
	if len(f.Called()) != 2 || len(resolved) != 1 || resolved[0].Replays != 1 || resolved[0].ResolvedBy != "ada" {
		t.Fatalf("%d calls, and letters %+v", len(f.Called()), resolved)
	}

	_, err := f.Queue.Replay(t.Context(), deadletters.ListingOf(resolved...), operations.Action{})
	f.Ok(err)
	f.Drain()
	calls := f.Called()
	if len(calls) != 3 || calls[1].IdempotencyKey != calls[0].IdempotencyKey || calls[2].IdempotencyKey != calls[0].IdempotencyKey {
		t.Errorf("calls %+v", calls)
	}
}

func TestAnObjectsLettersAreReplayedInTheOrderOfTheirDeaths(t *testing.T) {
	f := operationstest.New(t)
	letters := make([]schemas.DeadLetter, 2*operations.BatchRecords+50)
	began := time.Now()
	for i := range letters {
		letters[i] = operationstest.Letter(operationstest.Event(fmt.Sprint(i), "in_1"))
		letters[i].At = began.Add(time.Duration(i))
	}
	f.StoreLetters(letters...)
	reported := 0
	done, err := f.Queue.Replay(t.Context(), f.Listing(deadletters.Filter{}), operations.Action{Progress: func(done int) { reported = done }})
	replays := f.Replays()
	if err != nil || done != len(letters) || reported != done || len(replays) != done || len(f.List(deadletters.Filter{})) != 0 {
		t.Fatalf("sent %d, reported %d, stored %d: %v", done, reported, len(replays), err)
	}
	for i, replay := range replays {
		if replay.ID != fmt.Sprint(i) {
			t.Fatalf("replay %d is of event %s", i, replay.ID)
		}
	}
}

func TestALetterStaysOpenIfItsReplayIsNotStored(t *testing.T) {
	f := operationstest.New(t)
	f.StoreLetters(operationstest.Letter(operationstest.Event("evt_1", "in_1")))
	_, err := f.Cluster.Admin.DeleteTopic(t.Context(), f.Cluster.Topics.Events())
	f.Ok(err)
	harness.Eventually(t, "the topic to go", func() bool {
		_, err := f.Cluster.Describe(t.Context(), f.Cluster.Topics.Events())
		return err != nil
	})
	if _, err := f.Queue.Replay(t.Context(), f.Listing(deadletters.Filter{}), operations.Action{}); !errors.Is(err, kerr.UnknownTopicOrPartition) && !errors.Is(err, kerr.UnknownTopicID) || len(f.List(deadletters.Filter{})) != 1 {
		t.Errorf("got %v, and letters %+v", err, f.List(deadletters.Filter{Status: deadletters.AnyStatus}))
	}
}

func TestAReplayThatWouldComeToNothingIsRefused(t *testing.T) {
	f := operationstest.New(t)
	old, orphan := operationstest.Letter(operationstest.Event("old", "in_1")), operationstest.Letter(operationstest.Event("orphan", "in_2"))
	old.Event.ReceivedAt, old.Event.Version = time.Now().Add(-40*24*time.Hour), schemas.Version{Known: true, Value: 1}
	orphan.Processor = "gone"
	f.StoreLetters(old, orphan)
	if _, err := f.Queue.PlanReplay(t.Context(), f.Listing(deadletters.Filter{}), true); err == nil || !strings.Contains(err.Error(), "nothing would read") {
		t.Errorf("a removed processor's letter gave %v", err)
	}
	for _, force := range []bool{false, true} {
		plan, err := f.Queue.PlanReplay(t.Context(), f.Listing(deadletters.Filter{Processor: "app"}), force)
		f.Ok(err)
		defer plan.Close()
		if sent, err := f.Queue.Replay(t.Context(), plan.Letters, operations.Action{Force: force}); err != nil || (sent == 1) != force || sent+plan.Stale != 1 {
			t.Errorf("with force %t, sent %d and found %d stale: %v", force, sent, plan.Stale, err)
		}
	}
	discarded, err := f.Queue.Discard(t.Context(), f.Listing(deadletters.Filter{}), operations.Action{})
	f.Ok(err)
	if replays := f.Replays(); discarded != 1 || len(replays) != 1 || !replays[0].Replay.Force {
		t.Errorf("discarded %d and replayed %+v", discarded, replays)
	}
}
