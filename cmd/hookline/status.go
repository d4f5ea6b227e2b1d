package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/ops"
	"github.com/hookline/hookline/internal/terminal"
)

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each processor's lag, waiting events, breaker and open dead letters",
		Args:  cobra.NoArgs,
		RunE: a.operate(func(cmd *cobra.Command, o *ops.Ops, _ []string) error {
			statuses, err := o.Status(cmd.Context())
			if err != nil {
				return err
			}
			if asJSON {
				return terminal.JSON(cmd.OutOrStdout(), statuses)
			}
			return printStatus(cmd.OutOrStdout(), statuses)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printStatus(out io.Writer, statuses []ops.Status) error {
	if len(statuses) == 0 {
		fmt.Fprintln(out, "The config has no processors.")
		return nil
	}
	table := terminal.NewTable(out, "PROCESSOR", "STATE", "REPLICAS", "LAG", "LAG AGE", "WAITING", "BREAKER", "DEAD LETTERS")
	for _, s := range statuses {
		breaker := "closed"
		if !s.BreakerOpenedAt.IsZero() {
			breaker = "open " + time.Since(s.BreakerOpenedAt).Round(time.Second).String()
		}
		table.Row(s.Processor, string(s.State), fmt.Sprint(s.Replicas), fmt.Sprint(s.Lag), (time.Duration(s.LagSeconds) * time.Second).String(),
			fmt.Sprint(s.Waiting), breaker, fmt.Sprint(s.OpenDeadLetters))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, s := range statuses {
		if advice := s.Advice(); len(advice) > 0 {
			fmt.Fprintln(out)
			printAdvice(out, advice)
		}
	}
	return nil
}

func printAdvice(out io.Writer, advice []string) {
	for _, line := range advice {
		fmt.Fprintln(out, terminal.Line(line))
	}
}
