// Command worker is the smallest Go handler. In this folder, with STRIPE_WEBHOOK_SECRET set to any
// text, run `hookline dev`, then `go run .`, then `hookline send billing`.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/worker"
)

func greet(_ context.Context, event processors.Event) error {
	var body struct {
		Data struct {
			Object struct{ Status string }
		}
	}
	if err := json.Unmarshal(event.Payload, &body); err != nil {
		return processors.Permanent(err) // no retry can fix this
	}
	fmt.Printf("%q is now %q\n", event.ObjectID, body.Data.Object.Status)
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := worker.Run(ctx, worker.Handlers{"greeter": processors.HandlerFunc(greet)}, worker.Options{})
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
