package worker_test

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/worker"
)

// The config has a processor named audit, marked `go: {}`.
func ExampleRun() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	audit := processors.HandlerFunc(func(_ context.Context, event processors.Event) error {
		log.Printf("%q happened to %q", event.Type, event.ObjectID)
		return nil
	})
	if err := worker.Run(ctx, worker.Handlers{"audit": audit}, worker.Options{Listen: ":9090"}); err != nil {
		log.Print(err)
	}
}
