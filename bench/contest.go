package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// figure is one thing measured in a run.
type figure struct {
	name  string
	value float64
}

type contender struct {
	name string
	run  func(context.Context) ([]figure, error)
}

// contest lists hookline first, and then its peers. All give the same figures.
type contest []contender

// warmed follows half a minute of runs that are not timed. A new broker's JIT takes up to half of a core for a while,
// which would count against whoever goes first.
func (c contest) warmed(ctx context.Context) (contest, error) {
	return c.warmedFor(ctx, 30*time.Second)
}

func (c contest) warmedFor(ctx context.Context, d time.Duration) (contest, error) {
	for began := time.Now(); time.Since(began) < d; {
		if _, err := c[0].run(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c contest) run(ctx context.Context, title string, runs int) error {
	results := make([][][]figure, len(c))
	for n := range runs {
		for i, who := range c {
			figures, err := who.run(ctx)
			if err != nil {
				return fmt.Errorf("%s: %w", who.name, err)
			}
			fmt.Fprintf(os.Stderr, "%s, run %d, %s:", title, n+1, who.name)
			for _, f := range figures {
				fmt.Fprintf(os.Stderr, " %s %s;", number(f.value), f.name)
			}
			fmt.Fprintln(os.Stderr)
			results[i] = append(results[i], figures)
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

func median(runs [][]figure, index int) float64 {
	var values []float64
	for _, figures := range runs {
		values = append(values, figures[index].value)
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
