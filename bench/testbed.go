package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/hookline/hookline/internal/harness/apache"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/retry"
)

// testbed holds the flags, and the broker and scratch folder of the row that is being measured.
type testbed struct {
	bodies, hookline, earlier, profiles string
	runs                                int
	scale                               float64
	alone                               bool

	row     string
	dir     string
	broker  *apache.Broker
	cluster *kafka.Cluster
	// partitions is how many the cluster's topics have.
	partitions int
	serial     int
	// sources are entries beside Stripe's, each after a comma.
	sources string
	// kafka is more keys of that section, each after a comma.
	kafka string
	// cleanUp, if a row sets it, ends what the row's runs share.
	cleanUp func()
}

const partitions = 12

// measure gives each row a new broker, so that none finds another's data.
func (tb testbed) measure(ctx context.Context, r row) (err error) {
	tb.dir, err = os.MkdirTemp("", "hookline-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tb.dir)
	tb.row = r.name
	tb.broker, err = apache.Start(ctx, apache.Options{
		Dir: filepath.Join(tb.dir, "kafka"), Properties: map[string]string{"log.segment.delete.delay.ms": "0", "file.delete.delay.ms": "0"},
	})
	if err != nil {
		return err
	}
	defer tb.broker.Kill()
	if err := tb.install(ctx, "hookline", partitions); err != nil {
		return err
	}
	defer func() { tb.cluster.Close() }()
	candidates, err := r.prepare(ctx, &tb)
	if tb.cleanUp != nil {
		defer tb.cleanUp()
	}
	if err != nil {
		return err
	}
	if tb.alone {
		candidates = candidates[:1]
	}
	return candidates.run(ctx, r.name, cmp.Or(tb.runs, 3))
}

// install makes the topics of an installation, and has the testbed use them from now on.
func (tb *testbed) install(ctx context.Context, prefix string, partitions int32) (err error) {
	if tb.cluster != nil {
		tb.cluster.Close()
	}
	tb.partitions = int(partitions)
	var cfg kafka.Config
	cfg.Defaults()
	cfg.Brokers, cfg.TopicPrefix, cfg.Partitions = []string{tb.broker.Address}, prefix, partitions
	tb.cluster, err = kafka.Connect(cfg, slog.Default())
	if err != nil {
		return err
	}
	return tb.cluster.Migrate(ctx, nil)
}

func (tb *testbed) scaled(count int) int { return max(int(float64(count)*tb.scale), 1) }

// unique gives a name that no earlier run has used.
func (tb *testbed) unique(prefix string) string {
	tb.serial++
	return fmt.Sprint(prefix, tb.serial)
}

// stored counts a topic's committed offsets, transaction markers included.
func (tb *testbed) stored(ctx context.Context, topic string) (sum int64, err error) {
	ends, err := tb.cluster.Ends(ctx, topic)
	for _, end := range ends {
		sum += end
	}
	return sum, err
}

func (tb *testbed) createTopics(ctx context.Context, names ...string) error {
	for _, name := range names {
		if _, err := tb.cluster.Ensure(ctx, tb.cluster.LogSpec(name, partitions)); err != nil {
			return err
		}
	}
	return nil
}

// await polls until done is true, or fails after five minutes.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		if finished, err := done(); finished || err != nil {
			return err
		}
		if !retry.Sleep(ctx, 25*time.Millisecond) {
			return errors.Join(fmt.Errorf("gave up waiting until %s", what), ctx.Err())
		}
	}
}
