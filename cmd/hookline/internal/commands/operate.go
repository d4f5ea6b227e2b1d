package commands

import (
	"fmt"
	"os/user"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/status"
	"github.com/hookline/hookline/providers"
)

// operate makes the RunE of a command that needs Kafka and no handler's secrets.
func (a *app) operate(run func(cmd *cobra.Command, inst *operations.Installation, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, cluster, err := a.connect(cmd, needsProcessorSpecs)
		if err != nil {
			return err
		}
		defer cluster.Close()
		privacy, err := providers.ReadPrivacy(cfg.File())
		if err != nil {
			return err
		}
		inst := &operations.Installation{Cluster: cluster, Processors: cfg.Processors.Engines(), Sources: cfg.SourceNames, Privacy: privacy}
		return run(cmd, inst, args)
	}
}

// operator names the user who runs the command, who is recorded with each action.
func operator() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return "cli"
}

func oneProcessor(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one processor: hookline %s", cmd.Use)
	}
	return nil
}

func eventFlags(cmd *cobra.Command, filter *operations.EventFilter, happened string) {
	flags := cmd.Flags()
	flags.StringArrayVar(&filter.EventIDs, "event", nil, "only this event `ID` (repeat for more)")
	flags.StringVar(&filter.Object, "object", "", "only events about this object `ID`")
	flags.StringSliceVar(&filter.Types, "type", nil, "only event types that match a `glob`, such as 'invoice.*'")
	flags.StringVar(&filter.Source, "source", "", "only events from this `source`")
	flags.StringVar(&filter.Tenant, "tenant", "", "only events of this `tenant`")
	flags.Var((*terminal.Moment)(&filter.Since), "since", "only events that "+happened+" since this time: "+timeForms)
	flags.Var((*terminal.Moment)(&filter.Until), "until", "only events that "+happened+" before this time")
}

// consent holds the flags of a command that asks before it acts.
type consent struct{ yes, dryRun bool }

func (c *consent) flags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask for confirmation")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "show what would be done, and do nothing")
}

// confirm asks whether to go on with an action, such as "Replay 2 events", unless the flags decide.
func (c *consent) confirm(cmd *cobra.Command, action string) (bool, error) {
	if c.dryRun {
		fmt.Fprintf(cmd.ErrOrStderr(), "Dry run, so not done: %s.\n", action)
		return false, nil
	}
	if c.yes {
		return true, nil
	}
	err := terminal.Confirm(cmd.Context(), cmd.InOrStdin(), cmd.ErrOrStderr(), action+"?")
	return err == nil, err
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }

// warnIfIdle says why a replay will not run yet.
func warnIfIdle(cmd *cobra.Command, inst *operations.Installation, processor string) {
	if current, err := status.ProgressOf(cmd.Context(), inst, processor); err == nil && current.State != health.StateRunning {
		fmt.Fprintf(cmd.ErrOrStderr(), "Processor %s is %s, so the replay waits: see `hookline status`.\n", processor, current.State)
	}
}

// timeForms says, in a flag's help, how a time may be written.
const timeForms = "an age (2h, 3d), a date in UTC (2026-03-01) or a timestamp (2026-03-01T09:30:00Z)"
