package e2e

import (
	"fmt"
	"testing"

	"github.com/stripe/stripe-go/v85/webhook"

	"github.com/hookline/hookline/internal/harness"
)

func TestAProcessorSignsAsItsSourceAndNeedsNoOtherSecret(t *testing.T) {
	t.Parallel()
	app := harness.NewRecorder(t, nil)
	f := newFleet(t, fmt.Sprintf(`app: {on_stale: deliver, sources: [billing], http: {url: %q, sign: provider}}
sources:
  billing: {provider: stripe, secrets: ["${SOURCE_SECRET}"]}
  code: {provider: github, secrets: ["${NOT_SET}"]}`, app.URL))
	f.prints("serve --roles processors --admin-listen "+harness.FreeAddress(t), "error:", "sources.billing.secrets.0", "SOURCE_SECRET is not set")
	f.prints("status", "down")

	f.Env = []string{"SOURCE_SECRET=" + sourceSecret}
	f.serve()
	f.store(versioned("evt_1", "cus_1", 1))
	f.drain()
	call := app.For("evt_1")[0]
	if err := webhook.ValidatePayload(call.Body, call.Header.Get("Stripe-Signature"), sourceSecret); err != nil {
		t.Error(err)
	}
}
