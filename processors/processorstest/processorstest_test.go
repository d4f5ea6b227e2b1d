package processorstest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/processorstest"
)

func ExampleDeliver() {
	answers := []error{processors.RetryAfter(time.Minute, errors.New("over quota")), errors.New("conflict"), errors.New("conflict")}
	crm := processors.HandlerFunc(func(context.Context, processors.Event) error {
		answer := answers[0]
		answers = answers[1:]
		return answer
	})

	event := processorstest.NewEvent("customer.updated", "cus_1", `{}`)
	for _, call := range processorstest.Deliver(context.Background(), crm, event, 2) {
		fmt.Println(call.Attempt, call.Outcome, call.Err)
	}
	// Output:
	// 1 deferred over quota
	// 1 failed conflict
	// 2 dead conflict
}

func ExampleCall() {
	buggy := processors.HandlerFunc(func(_ context.Context, event processors.Event) error {
		if event.Type == "invoice.paid" {
			panic("no such customer")
		}
		return nil
	})

	result := processorstest.Call(context.Background(), buggy, processorstest.NewEvent("invoice.paid", "in_1", `{}`))
	fmt.Println(result.Outcome, result.Err)
	// Output: failed panic: no such customer
}

func TestAHandlerThatChangesThePayloadIsCaught(t *testing.T) {
	event := processorstest.NewEvent("a", "b", "payload")
	result := processorstest.Call(t.Context(), processors.HandlerFunc(func(_ context.Context, event processors.Event) error {
		clear(event.Payload)
		return nil
	}), event)
	if result.Outcome != processorstest.Dead || string(event.Payload) != "payload" {
		t.Errorf("%s, with the payload now %q", result.Outcome, event.Payload)
	}
}

func TestDeliverEndsOnAHandlerThatIsAlwaysDown(t *testing.T) {
	results := processorstest.Deliver(t.Context(), processors.HandlerFunc(func(context.Context, processors.Event) error {
		return processors.Unavailable(errors.New("down"))
	}), processorstest.NewEvent("a", "b", "{}"), 3)
	if last := results[len(results)-1]; len(results) != 100 || last.Outcome != processorstest.Deferred || last.Attempt != 1 {
		t.Errorf("%d calls, the last %+v", len(results), last)
	}
}
