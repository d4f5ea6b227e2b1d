// Command hookline receives webhooks, keeps them in Kafka, hands them to handlers once and in order,
// and records what happened in ClickHouse.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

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
		<-signals
		cancel()
		<-signals
		fmt.Fprintln(os.Stderr, "hookline: stopped at once by a second signal")
		os.Exit(130)
	}()
	return ctx
}
