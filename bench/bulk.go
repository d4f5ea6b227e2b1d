package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/harness/process"
)

var bulkRows = []row{
	{"bulk-replay", bulkRow(300_000, replayJob)},
	{"bulk-dlq-replay", bulkRow(200_000, letterReplayJob)},
	{"bulk-dlq-list", bulkRow(400_000, letterListJob)},
	{"bulk-status", bulkRow(400_000, statusJob)},
	{"bulk-status-running", bulkRow(400_000, whileRolesRun(timeStatus))},
	{"bulk-letters-page", bulkRow(400_000, whileRolesRun(timeLettersPage))},
	{"bulk-reconcile", bulkRow(300_000, reconcileJob)},
	{"bulk-capture", bulkRow(200_000, captureJob)},
	{"bulk-spool", bulkRow(300_000, spoolJob)},
}

// job seeds the installation with count items. It returns a function that processes them once, and checks that
// none was missed.
type job func(ctx context.Context, tb *testbed, count int, all [][]byte) (run func(context.Context) (cost, error), err error)

// cost is what a run took, from the start of its process.
type cost struct {
	took      time.Duration
	peakBytes uint64
}

// bulkRow compares a job with the same job at a tenth of the size, each in its own installation.
func bulkRow(full int, prepare job) func(context.Context, *testbed) (comparison, error) {
	return func(ctx context.Context, tb *testbed) (candidates comparison, err error) {
		all, err := stripeBodies(tb)
		if err != nil {
			return nil, err
		}
		for _, count := range []int{tb.scaled(full), tb.scaled(full / 10)} {
			prefix := tb.unique("bulk")
			if err := tb.install(ctx, prefix, partitions); err != nil {
				return nil, err
			}
			run, err := prepare(ctx, tb, count, all)
			if err != nil {
				return nil, err
			}
			candidates = append(candidates, candidate{fmt.Sprint(count), func(ctx context.Context) ([]measurement, error) {
				if err := tb.install(ctx, prefix, partitions); err != nil {
					return nil, err
				}
				c, err := run(ctx)
				return []measurement{{"seconds", c.took.Seconds()}, {"a second", float64(count) / c.took.Seconds()}, {"peak MB", float64(c.peakBytes) / 1e6}}, err
			}})
		}
		return candidates, nil
	}
}

const (
	billingSource = "sources: {billing: {provider: stripe, secrets: [" + signingSecret + "]}}\n"
	appProcessor  = "processors: {app: {on_stale: skip, kafka: {topic: app}}}\n"
)

// command runs a subcommand to its end, with the given sections of config.
func (tb *testbed) command(ctx context.Context, sections string, out io.Writer, args ...string) (c cost, err error) {
	config, err := tb.config(tb.dir, sections)
	if err != nil {
		return c, err
	}
	var complaints strings.Builder
	cmd := exec.Command(tb.hookline, append(args, "--config", config, "--data-dir", tb.dir)...)
	cmd.Stdout, cmd.Stderr = out, &complaints
	began := time.Now()
	started, err := process.Start(cmd)
	if err != nil {
		return c, err
	}
	p := &program{Process: started}
	defer p.Kill()
	// The peak memory that wait4 reports can be this process's own, from before the exec.
	err = await(ctx, args[0]+" ends", func() (bool, error) {
		used, _ := p.usage() // it may have just ended
		c = cost{time.Since(began), max(c.peakBytes, used.peakBytes)}
		return p.Exited(), nil
	})
	if err == nil && p.Wait() != nil {
		err = fmt.Errorf("%w: %s", p.Wait(), &complaints)
	}
	return c, err
}

// lineCounter counts the lines that are written to it.
type lineCounter int

func (n *lineCounter) Write(text []byte) (int, error) {
	*n += lineCounter(strings.Count(string(text), "\n"))
	return len(text), nil
}

func expect[N ~int | ~int64](what string, got N, want int) error {
	if int(got) != want {
		return fmt.Errorf("%s: %d, not %d", what, got, want)
	}
	return nil
}

// expectingRecords checks that a run writes so many records to the events topic.
func (tb *testbed) expectingRecords(ctx context.Context, records int, run func() (cost, error)) (cost, error) {
	before, err := tb.stored(ctx, tb.cluster.Topics.Events())
	if err != nil {
		return cost{}, err
	}
	c, err := run()
	if err != nil {
		return c, err
	}
	after, err := tb.stored(ctx, tb.cluster.Topics.Events())
	return c, errors.Join(err, expect("records written", after-before, records))
}
