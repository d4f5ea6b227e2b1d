package ingress

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/providers"
)

func TestABatchsRowSaysWhichOfItsEventsCameBefore(t *testing.T) {
	r := newRig(t, harness.Kafka(t))
	batch := func(first, last int) *providers.Request {
		var items []string
		for n := first; n <= last; n++ {
			items = append(items, fmt.Sprintf(`{"eventId":%d,"subscriptionType":"contact.creation","objectId":1,"occurredAt":1700000000000}`, n))
		}
		body := []byte("[" + strings.Join(items, ",") + "]")
		request := r.sample("hubspot", providers.Sample{})
		request.Body = body
		return r.signed("hubspot", request)
	}
	r.want("200", batch(1, 2))
	r.want("200", batch(0, 9999))
	for _, row := range r.wantDeliveries(map[string]int64{"hubspot accepted 200": 2}) {
		if len(row.Batch) != row.Events {
			t.Fatalf("a row lists %d of its %d events", len(row.Batch), row.Events)
		}
		if row.Events == 2 {
			continue
		}
		for n, item := range row.Batch {
			if item.EventID == "" || item.EventType != "contact.creation" || item.Duplicate != (n == 1 || n == 2) {
				t.Fatalf("item %d is %+v", n, item)
			}
		}
	}
}
