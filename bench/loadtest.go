package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hookline/hookline/loadtest/traffic"
)

// loadtestRow sends Stripe bodies to bare as fast as they are answered: with the load tester,
// which makes and signs each as it goes, and with blast, which does that beforehand.
func loadtestRow(ctx context.Context, tb *testbed) (comparison, error) {
	bodies, err := stripeBodies(tb)
	if err != nil {
		return nil, err
	}
	folder, err := tb.saveBodies(bodies)
	if err != nil {
		return nil, err
	}
	start, err := tb.bare(ctx, 2*time.Millisecond)
	if err != nil {
		return nil, err
	}
	return comparison{
		{"hookline", func(ctx context.Context) ([]measurement, error) { return tb.loadtestAt(ctx, folder, start) }},
		{"blast", func(ctx context.Context) ([]measurement, error) {
			measurements, err := tb.receive(ctx, bodies, tb.scaled(300_000), start)
			return measurements[:min(len(measurements), 1)], err
		}},
	}, nil
}

func (tb *testbed) loadtestAt(ctx context.Context, bodies string, start func(listen string) (*program, error)) ([]measurement, error) {
	server, listen, err := listening(ctx, start)
	if err != nil {
		return nil, err
	}
	defer server.Kill()
	config := filepath.Join(tb.dir, "loadtest.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, "sources: {billing: {provider: stripe, secrets: [%s]}}", signingSecret), 0o600); err != nil {
		return nil, err
	}
	var result traffic.Result
	for _, count := range []int{20_000, tb.scaled(300_000)} { // the first warms the broker
		// All are due in the first tenth of a second. With a retry allowed, none is left unsent.
		output, err := exec.CommandContext(ctx, tb.hookline, "loadtest", "run", "steady", "--config", config, "--url", "http://"+listen+"/webhooks/billing",
			"--bodies", bodies, "--rate", fmt.Sprint(10*count), "--duration", "100ms",
			"--retries", "1", "--connections", "256", "--json").Output()
		if err != nil {
			return nil, fmt.Errorf("%w: %s", err, output)
		}
		if err := json.Unmarshal(output, &result); err != nil {
			return nil, err
		}
	}
	return []measurement{{"events/s", result.Rate}}, nil
}

// saveBodies writes bodies to a folder, and returns its path.
func (tb *testbed) saveBodies(bodies [][]byte) (string, error) {
	folder, err := os.MkdirTemp(tb.dir, "bodies")
	for i := 0; i < len(bodies) && err == nil; i++ {
		err = os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".json")), bodies[i], 0o600)
	}
	return folder, err
}
