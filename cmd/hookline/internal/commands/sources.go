package commands

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/control"
)

func (a *app) sourcesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sources", Short: "Work with sources that you have removed from the config", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.sourcesForgetCommand())
	return cmd
}

func (a *app) sourcesForgetCommand() *cobra.Command {
	var consent consent
	cmd := &cobra.Command{
		Use:   "forget SOURCE",
		Short: "Stop holding the events of a source that you have removed from the config",
		Long: "Declare that a source will not come back. A processor that lists its sources then skips the held events,\n" +
			"a processor that takes every source handles them, and the sink stores them without their payloads.\n" +
			"If the source was renamed, set `renamed_from` on the new source instead.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one source: hookline sources forget SOURCE")
			}
			return nil
		},
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, args []string) error {
			source := args[0]
			held, err := control.CheckForgetSource(cmd.Context(), inst, source)
			if err != nil {
				return err
			}
			if held == (control.HeldTotals{}) {
				fmt.Fprintf(cmd.ErrOrStderr(), "Nothing is reported as held for %s: check the name with `hookline doctor`.\n", source)
			}
			action := fmt.Sprintf("Forget source %s, with %s held by processors and %s held by the sink",
				source, count(int(held.Events), "event"), count(int(held.Records), "row"))
			confirmed, err := consent.confirm(cmd, action)
			if !confirmed {
				return err
			}
			if _, err := control.ForgetSource(cmd.Context(), inst, source, operator()); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Forgot source %s. The events that it has received until now are no longer held.\n", source)
			return nil
		}),
	}
	consent.flags(cmd)
	return cmd
}
