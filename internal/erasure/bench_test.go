package erasure

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hookline/hookline/schemas"
)

// order returns about 3.5 KB of JSON. Its IDs, times, amounts and customer are its own, as a real event's are.
func order(random *rand.Rand) []byte {
	id := func(prefix string) string {
		return fmt.Sprintf("%s_%016x%08X", prefix, random.Uint64(), random.Uint32())
	}
	var lines []string
	for range 5 {
		lines = append(lines, fmt.Sprintf(`{"id":%q,"object":"line_item","amount":%d,"currency":"usd","description":"1 x Team plan (at $49.00 / month)",`+
			`"discountable":true,"discounts":[],"livemode":true,"metadata":{},"period":{"end":%d,"start":%d},"price":{"id":"price_1Mo%dLkdIwHu7ix",`+
			`"object":"price","active":true,"billing_scheme":"per_unit","lookup_key":null,"nickname":null,"recurring":{"interval":"month","interval_count":1,`+
			`"usage_type":"licensed"},"tax_behavior":"unspecified","unit_amount":4900},"proration":false,"quantity":1,"type":"subscription"}`,
			id("il"), random.IntN(1e5), 1.8e9+random.IntN(1e7), 1.7e9+random.IntN(1e7), random.IntN(50)))
	}
	return fmt.Appendf(nil, `{"id":%q,"object":"event","api_version":"2024-06-20","created":%d,"type":"invoice.paid","data":{"object":{"id":%q,"customer":%q,`+
		`"customer_email":"user%d@example.org","customer_name":"Jo Number%d","customer_phone":"+1212%07d","customer_address":{"city":"New York","country":"US",`+
		`"line1":"%d Main Street","postal_code":"%05d"},"hosted_invoice_url":"https://invoice.example.com/i/%s?s=ap","paid_at":"2027-01-04T%02d:%02d:%02dZ",`+
		`"payment_intent":%q,"status":"paid","subscription":%q,"lines":[%s]}},"request":{"id":%q}}`,
		id("evt"), 1.8e9+random.IntN(1e7), id("in"), id("cus"), random.Uint32(), random.Uint32(), random.IntN(1e7), random.IntN(1e4), random.IntN(1e5), id("live"),
		random.IntN(24), random.IntN(60), random.IntN(60), id("pi"), id("sub"), strings.Join(lines, ","), id("req"))
}

func BenchmarkSearch(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	events := make([]schemas.Event, 20_000)
	for i := range events {
		events[i].Payload = order(random)
	}
	for _, count := range []int{1, 1000} {
		var values []string
		for i := range count {
			values = append(values, []string{fmt.Sprint("cus_", i), fmt.Sprintf("jo%d@example.com", i), fmt.Sprintf("+1415555%04d", i)}[i%3])
		}
		b.Run(fmt.Sprint(count, " values"), func(b *testing.B) {
			set := NewSet(erasureOf(b, values...))
			b.SetBytes(int64(len(events[0].Payload)))
			for i := 0; b.Loop(); i++ {
				if set.Has(&events[i%len(events)]) {
					b.Fatal("an event matches")
				}
			}
		})
	}
}
