// Command bench measures hookline beside its peers on Apache Kafka, in alternating runs, and prints
// the ratios of their medians. docs/performance.md describes the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// row is one kind of work. Its prepare function readies what the contenders share.
type row struct {
	name    string
	prepare func(context.Context, *lab) (contest, error)
}

var rows = []row{
	{"ingress", ingressRow},
	{"dedup", dedupRow(2_000_000, realBodies)},
}

func main() {
	var l lab
	only := flag.String("row", "", "the rows to run, with commas between; all by default")
	flag.StringVar(&l.shared, "shared", "../shared", "the folder that holds baselines/ and payloads/")
	flag.StringVar(&l.hookline, "hookline", "bin/hookline", "the binary to measure")
	flag.IntVar(&l.runs, "runs", 3, "runs of each contender")
	flag.Float64Var(&l.scale, "scale", 1, "multiplies each row's size, for a quick look")
	flag.StringVar(&l.profiles, "profiles", "", "a folder for CPU profiles of hookline, which then runs a little slower")
	flag.BoolVar(&l.alone, "alone", false, "leave out the peers")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := run(ctx, l, *only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, l lab, only string) error {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	chosen := names
	if only != "" {
		chosen = strings.Split(only, ",")
	}
	for _, name := range chosen {
		i := slices.Index(names, name)
		if i < 0 {
			return fmt.Errorf("there is no row %q: choose from %s", name, strings.Join(names, ", "))
		}
		if err := l.measure(ctx, rows[i]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
