package reconciler

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/schemas"
)

func TestARunDoesNotRecoverAnEventThatMentionsAnErasedValue(t *testing.T) {
	r, _ := stripeRig(t, false, "")
	r.receive(schemas.Event{ID: "evt_had", ReceivedAt: hourAgo})
	hash := must(erasure.HashValues("salt", []string{"missed"}))[0]
	record := must(json.Marshal(schemas.Erasure{ID: "er_1", At: time.Now(), Salt: "salt", Values: hash[:]}))
	r.check(r.cluster.Write(t.Context(), &kgo.Record{Topic: r.cluster.Topics.Erasures(), Key: []byte(schemas.ErasureKey + "er_1/a"), Value: record}))
	r.wantRun(Request{}, 2, 1, 1)
	r.wantRecovered("had")
}
