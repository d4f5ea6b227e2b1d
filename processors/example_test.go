package processors_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/processorstest"
)

// The error chooses the outcome.
func Example() {
	handler := processors.HandlerFunc(func(_ context.Context, event processors.Event) error {
		var invoice struct{ Currency string }
		if err := json.Unmarshal(event.Payload, &invoice); err != nil {
			return processors.Permanent(err) // no retry can fix this
		}
		switch invoice.Currency {
		case "usd":
			return nil
		case "eur":
			return processors.RetryAfter(30*time.Second, errors.New("the rates service is throttling")) // spends no attempt
		}
		return fmt.Errorf("no rate for %s yet", invoice.Currency)
	})

	for _, payload := range []string{`{"currency": "usd"}`, `{"currency": "eur"}`, `{"currency": "chf"}`, `<html>`} {
		event := processorstest.NewEvent("invoice.paid", "in_1", payload)
		fmt.Println(processorstest.Call(context.Background(), handler, event).Outcome)
	}
	// Output:
	// succeeded
	// deferred
	// failed
	// dead
}
