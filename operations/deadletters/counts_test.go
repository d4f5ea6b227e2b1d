package deadletters_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/operations/internal/operationstest"
	"github.com/hookline/hookline/schemas"
)

func TestCountsAreRightWithAndWithoutARoleThatPublishesThem(t *testing.T) {
	f := operationstest.New(t)
	letters := make([]schemas.DeadLetter, operations.BatchRecords+10)
	for i := range letters {
		letters[i] = operationstest.Letter(operationstest.Event(fmt.Sprint(i), "in_1"))
	}
	f.StoreLetters(letters...)
	// count counts as a command does, and reports whether that took a reading of the topic.
	count := func(want int) (readTopic bool) {
		t.Helper()
		queue := deadletters.Open(&operations.Installation{Cluster: f.Cluster})
		defer queue.Close()
		if counts, err := queue.CountOpen(t.Context()); err != nil || counts["app"] != want {
			t.Fatalf("counted %v, want %d: %v", counts, want, err)
		}
		return queue.HasIndex()
	}
	count(len(letters))

	followed := make(chan struct{})
	go func() {
		defer close(followed)
		f.Queue.Follow()
	}()
	harness.Eventually(t, "published counts", func() bool { return !count(len(letters)) })
	// Two replicas mark one letter, which is still one letter fewer.
	letters[0].Status = schemas.DeadLetterDiscarded
	f.StoreLetters(letters[0], letters[0])
	harness.Eventually(t, "newer counts", func() bool { return !count(len(letters) - 1) })

	f.Queue.Close()
	<-followed
	if count(len(letters) - 1) {
		t.Error("counts that reach the topic's end were not used")
	}
	// An erasure closes a letter without a record in its topic.
	gone := erasure.EventHash("billing", "", letters[2].Event.ID)
	erased, err := json.Marshal(schemas.Erasure{At: time.Now(), Salt: "salt", Events: gone[:]})
	f.Ok(err)
	f.Ok(f.Cluster.Write(t.Context(), &kgo.Record{Topic: f.Cluster.Topics.Erasures(), Key: []byte(schemas.ErasureKey + "1/1"), Value: erased}))
	count(len(letters) - 2)
}
