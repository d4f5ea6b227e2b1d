package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// measurement is one thing measured in a run.
type measurement struct {
	name  string
	value float64
}

type candidate struct {
	name string
	run  func(context.Context) ([]measurement, error)
}

// comparison lists hookline first, and then its peers. All report the same measurements.
type comparison []candidate

var warming = flag.Float64("warm", 1, "multiplies the time of the runs that warm the broker, for a quick look")

// warmed first runs the comparison untimed for half a minute. A new broker's JIT uses up to half a core for a
// while, which would count against whichever candidate runs first.
func (c comparison) warmed(ctx context.Context) (comparison, error) {
	return c.warmedFor(ctx, 30*time.Second)
}

func (c comparison) warmedFor(ctx context.Context, d time.Duration) (comparison, error) {
	d = time.Duration(*warming * float64(d))
	for began := time.Now(); time.Since(began) < d; {
		if _, err := c[0].run(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c comparison) run(ctx context.Context, title string, runs int) error {
	results := make([][][]measurement, len(c))
	for n := range runs {
		for i, who := range c {
			measurements, err := who.run(ctx)
			if err != nil {
				return fmt.Errorf("%s: %w", who.name, err)
			}
			fmt.Fprintf(os.Stderr, "%s, run %d, %s:", title, n+1, who.name)
			for _, f := range measurements {
				fmt.Fprintf(os.Stderr, " %s %s;", number(f.value), f.name)
			}
			fmt.Fprintln(os.Stderr)
			results[i] = append(results[i], measurements)
		}
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s, median of %d\t%s", title, runs, c[0].name)
	for _, peer := range c[1:] {
		fmt.Fprintf(table, "\t%s\tratio", peer.name)
	}
	for f, first := range results[0][0] {
		ours := median(results[0], f)
		fmt.Fprintf(table, "\n%s\t%s", first.name, number(ours))
		for _, peer := range results[1:] {
			fmt.Fprintf(table, "\t%s\t%.2f", number(median(peer, f)), ours/median(peer, f))
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func median(runs [][]measurement, index int) float64 {
	var values []float64
	for _, measurements := range runs {
		values = append(values, measurements[index].value)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func number(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}
