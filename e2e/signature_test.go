package e2e

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookline/hookline/internal/harness"
)

func standardLibrary(t *testing.T, secret string) *standardwebhooks.Webhook {
	t.Helper()
	library, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	return library
}

func TestOnlyAFreshSignatureByTheProvidersLibraryGetsIn(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, harness.Kafka(t), nil)
	p.serve()
	body := stripeEvent("evt_1", "cus_1")
	signers := map[string]func(secret string, at time.Time) http.Header{
		"billing": func(secret string, at time.Time) http.Header { return signedByStripe(body, secret, at) },
		"mail": func(secret string, at time.Time) http.Header {
			signature, err := standardLibrary(t, secret).Sign("msg_1", at, []byte(body))
			if err != nil {
				t.Fatal(err)
			}
			return http.Header{"Webhook-Id": {"msg_1"}, "Webhook-Timestamp": {strconv.FormatInt(at.Unix(), 10)}, "Webhook-Signature": {signature}}
		},
	}
	const month = 30 * 24 * time.Hour
	for source, sign := range signers {
		for name, header := range map[string]http.Header{
			"wrong":   sign(handlerSecret, time.Now()),
			"missing": {},
			"old":     sign(sourceSecret, time.Now().Add(-month)),
			"future":  sign(sourceSecret, time.Now().Add(month)),
		} {
			if status := p.post(source, body, header); status != http.StatusUnauthorized {
				t.Errorf("%s: a %s signature got %d", source, name, status)
			}
		}
		if status := p.post(source, body, sign(sourceSecret, time.Now())); status != http.StatusOK {
			t.Errorf("%s: a good signature got %d", source, status)
		}
	}
	for _, id := range []string{"evt_1", "msg_1"} {
		call := p.awaitCall(id)
		if err := standardLibrary(t, handlerSecret).Verify(call.Body, call.Header); err != nil || string(call.Body) != body {
			t.Errorf("the call for %s: %v, %q", id, err, call.Body)
		}
	}
	awaitRows(t, p.Folder, "SELECT reason, sum(count) FROM deliveries WHERE outcome = 'rejected' AND status = 401 GROUP BY reason ORDER BY reason",
		"bad_signature 2", "future_timestamp 2", "missing_signature 2", "old_timestamp 2")
	awaitRows(t, p.Folder, "SELECT source, event_id FROM events ORDER BY source", "billing evt_1", "mail msg_1")
}
