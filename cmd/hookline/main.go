// Command hookline receives webhooks, keeps them in Kafka, hands them to handlers once and in order,
// and records what happened in ClickHouse.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hookline/hookline/internal/embedded"
)

func main() {
	embedded.RunChild()
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	if err := newRoot().ExecuteContext(stopOnSignals()); err != nil {
		fmt.Fprintln(os.Stderr, "hookline:", err)
		os.Exit(1)
	}
}

// stopOnSignals ends its context at the first signal, so that work in hand is finished, and the
// process at the second. Nothing that was acknowledged is lost either way.
func stopOnSignals() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		first, at := <-signals, time.Now()
		cancel()
		for next := range signals {
			// make and timeout pass on a signal that the whole process group has already got.
			if next != first || time.Since(at) > 100*time.Millisecond {
				break
			}
		}
		fmt.Fprintln(os.Stderr, "hookline: stopped at once by a second signal")
		os.Exit(130)
	}()
	return ctx
}
