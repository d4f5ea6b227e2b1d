package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/retry"
)

const lookEvery = 250 * time.Millisecond

// followDev runs on the broker of a running dev, which has a new port after each restart.
func (w *worker) followDev(ctx context.Context) error {
	addresses, err := datadir.Find(w.DataDir)
	if errors.Is(err, datadir.ErrNoDev) || err == nil && addresses.Kafka == "" {
		return fmt.Errorf("%s has no kafka.brokers, and no `hookline dev` is running that service in %s: start `hookline dev`, or name its folder in Options.DataDir",
			w.Config, w.DataDir)
	}
	for broker := addresses.Kafka; err == nil && ctx.Err() == nil; {
		cfg := w.config.Load().Kafka
		cfg.Brokers = []string{broker}
		current, stop := context.WithCancel(ctx)
		next := make(chan string)
		go func() {
			moved := w.awaitOther(current, broker)
			stop()
			next <- moved
		}()
		err = w.run(current, cfg)
		stop()
		broker = <-next
	}
	return err
}

// awaitOther returns the address of a later dev's broker, or nothing once ctx ends.
func (w *worker) awaitOther(ctx context.Context, broker string) string {
	for retry.Sleep(ctx, lookEvery) {
		if addresses, err := datadir.Find(w.DataDir); err == nil && addresses.Kafka != "" && addresses.Kafka != broker {
			w.Log.Info("hookline dev has restarted: moving to its new broker")
			return addresses.Kafka
		}
	}
	return ""
}
