package schemas

import (
	"testing"
	"time"
)

func TestAWaitingEventKeepsItsMarksAndItsNeedOfAFetch(t *testing.T) {
	for _, snapshot := range []bool{false, true} {
		event := Event{ID: "e", Source: "s", ReceivedAt: time.Now(), Snapshot: snapshot, Thin: !snapshot}
		if got, err := DecodeEvent(event.Encode()); err != nil || got.Snapshot != event.Snapshot || got.Thin != event.Thin {
			t.Errorf("got %+v, %v", got, err)
		}
		progress := Progress{Refetch: snapshot, Stale: !snapshot}
		if got, err := ParseProgress(progress.Encode()); err != nil || got.Refetch != progress.Refetch || got.Stale != progress.Stale {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}
