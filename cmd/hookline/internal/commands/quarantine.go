package commands

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/pattern"
	"github.com/hookline/hookline/internal/quarantinelog"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations"
)

func (a *app) quarantineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "quarantine",
		Short: "List or discard the refused requests that wait for the right secret",
		Long: "A request whose signature is well formed and matches no secret gets 401, and is kept for three days.\n" +
			"When its source or tenant gets the right secret, the request becomes an event automatically. No command can release it.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.quarantineListCommand(), a.quarantineDiscardCommand())
	return cmd
}

// quarantineChoice holds the flags that both commands take.
type quarantineChoice struct {
	quarantinelog.Owner
	asJSON bool
}

func (c *quarantineChoice) flags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.Source, "source", "", "only requests to this `source`")
	flags.StringVar(&c.Tenant, "tenant", "", "only requests of this `tenant`")
	flags.BoolVar(&c.asJSON, "json", false, "print JSON")
}

func (c *quarantineChoice) report(cmd *cobra.Command, inst *operations.Installation) (quarantinelog.Report, error) {
	if err := pattern.CheckSource(c.Source); err != nil {
		return quarantinelog.Report{}, fmt.Errorf("--source: %w", err)
	}
	report, err := quarantinelog.NewIndex(inst.Cluster).Report(cmd.Context(), inst.Sources, c.Owner)
	if err == nil && len(report.Groups) == 0 && c.Source != "" && !inst.Sources.Has(c.Source) {
		err = fmt.Errorf("source %q %w in the config or in the quarantine", c.Source, operations.ErrNotFound)
	}
	return report, operations.ExplainMissingTopic(err)
}

func (a *app) quarantineListCommand() *cobra.Command {
	var choice quarantineChoice
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "Count the quarantined requests, by source and tenant",
		Args:    cobra.NoArgs,
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, _ []string) error {
			report, err := choice.report(cmd, inst)
			out := cmd.OutOrStdout()
			switch {
			case err != nil:
				return err
			case choice.asJSON:
				return terminal.JSON(out, report.Groups)
			case len(report.Groups) == 0:
				fmt.Fprintln(out, "No requests are in quarantine.")
				return nil
			}
			if err := printQuarantined(out, report); err != nil {
				return err
			}
			for _, sum := range report.BySource() {
				fmt.Fprintf(cmd.ErrOrStderr(), "\n%s: %s.\n", terminal.Line(sum.Describe()), terminal.Line(sum.Advice()))
			}
			return nil
		}),
	}
	choice.flags(cmd)
	return cmd
}

func printQuarantined(out io.Writer, report quarantinelog.Report) error {
	table := terminal.NewTable(out, "SOURCE", "TENANT", "REQUESTS", "SIZE", "OLDEST", "NEWEST", "NOT KEPT")
	for _, group := range report.Groups {
		oldest, newest := "", ""
		if group.Requests > 0 {
			oldest, newest = terminal.Time(group.Oldest), terminal.Time(group.Newest)
		}
		table.Row(group.Source, group.Tenant, strconv.Itoa(group.Requests), humanize.IBytes(uint64(group.Bytes)), oldest, newest, strconv.FormatInt(group.NotKept, 10))
	}
	return table.Flush()
}

func (a *app) quarantineDiscardCommand() *cobra.Command {
	var choice quarantineChoice
	var consent consent
	var all bool
	cmd := &cobra.Command{
		Use:     "discard",
		Short:   "Drop quarantined requests, which frees their space; no secret can release them afterwards",
		Example: "  hookline quarantine discard --source billing\n  hookline quarantine discard --source shops --tenant acme --dry-run",
		Args:    cobra.NoArgs,
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, _ []string) error {
			if !all && choice.Owner == (quarantinelog.Owner{}) {
				return errors.New("choose requests with --source or --tenant, or add --all")
			}
			report, err := choice.report(cmd, inst)
			if err != nil {
				return err
			}
			out, outcome := cmd.OutOrStdout(), outcomeJSON{Matched: report.Total().Requests, DryRun: consent.dryRun}
			confirmed := false
			if len(report.Groups) > 0 {
				if !choice.asJSON && (consent.dryRun || !consent.yes) {
					_ = printQuarantined(out, report) // the question that follows has the count
				}
				confirmed, err = consent.confirm(cmd, "Discard "+count(outcome.Matched, "quarantined request")+", which no secret can then release")
			}
			if confirmed {
				outcome.Done = outcome.Matched
				err = report.Discard(cmd.Context(), inst.Cluster, inst.Sources, choice.Tenant, operator())
			}
			switch {
			case err != nil:
				return err
			case choice.asJSON:
				return terminal.JSON(out, outcome)
			case confirmed:
				fmt.Fprintf(out, "Discarded %s.\n", count(outcome.Done, "quarantined request"))
			case len(report.Groups) == 0:
				fmt.Fprintln(out, "No quarantined requests match.")
			}
			return nil
		}),
	}
	choice.flags(cmd)
	consent.flags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "discard the requests of every source")
	return cmd
}
