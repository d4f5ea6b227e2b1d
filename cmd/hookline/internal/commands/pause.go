package commands

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/health"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/control"
	"github.com/hookline/hookline/operations/status"
)

func (a *app) pauseCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "pause PROCESSOR",
		Short: "Stop a processor's calls on every replica, until it is resumed",
		Args:  oneProcessor,
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, args []string) error {
			earlier, _, err := control.Pause(cmd.Context(), inst, args[0], operator(), reason)
			if err != nil {
				return err
			}
			if len(earlier) > 0 {
				fmt.Fprintf(cmd.OutOrStdout(), "Processor %s was already %s. Your name and reason are kept too.\n", args[0], terminal.Line(health.DescribePauses(earlier)))
				return nil
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Paused %s. Calls that are running finish, and new events wait in Kafka for `hookline resume %[1]s`.\n", args[0])
			return nil
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "a `note` that the processor's status shows while it is paused")
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	var acceptLoss bool
	var consent consent
	cmd := &cobra.Command{
		Use:   "resume PROCESSOR",
		Short: "Resume a paused processor, or one that stopped because Kafka deleted events that it had not read",
		Args:  oneProcessor,
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, args []string) error {
			ctx, out, name := cmd.Context(), cmd.OutOrStdout(), args[0]
			current, err := status.ProgressOf(ctx, inst, name)
			if err != nil {
				return err
			}
			pauses := current.Pauses()
			if len(pauses) > 0 {
				fmt.Fprintf(out, "Processor %s was %s.\n", name, terminal.Line(health.DescribePauses(pauses)))
			}
			if consent.dryRun || control.BySeveral(pauses) {
				if confirmed, err := consent.confirm(cmd, "Resume "+name+", and end "+count(len(pauses), "pause")); !confirmed {
					return err
				}
			}
			if len(pauses) > 0 || current.Removed {
				if _, err := control.Resume(ctx, inst, name, operator(), len(pauses)); err != nil {
					return err
				}
				current.Pause = nil
				fmt.Fprintf(out, "Resumed %s.\n", name)
			} else if !current.Blocked() {
				fmt.Fprintf(out, "Processor %s was not paused.\n", name)
			}
			switch {
			case current.Blocked() && acceptLoss:
				if err := control.AcceptLoss(ctx, inst, name, operator()); err != nil {
					return err
				}
				fmt.Fprintf(out, "Processor %s may go on from the oldest events that are left. Check it with `hookline status`.\n", name)
			case current.Blocked():
				printAdvice(out, current.Advice())
				return fmt.Errorf("processor %s is still stopped", name)
			case acceptLoss:
				fmt.Fprintln(out, "It has lost nothing, so there was nothing to accept.")
			}
			return nil
		}),
	}
	consent.flags(cmd)
	cmd.Flags().BoolVar(&acceptLoss, "accept-loss", false, "continue without the events that were deleted before the processor read them")
	return cmd
}

func (a *app) forgetCommand() *cobra.Command {
	var consent consent
	cmd := &cobra.Command{
		Use:   "forget PROCESSOR",
		Short: "Delete the state of a processor that you have removed from the config",
		Args:  oneProcessor,
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, args []string) error {
			current, err := control.CheckForgetProcessor(cmd.Context(), inst, args[0])
			if err != nil {
				return err
			}
			action := fmt.Sprintf("Forget %s for good, with the IDs it has seen, %s and %s", args[0],
				count(int(current.Waiting), "waiting event"), count(int(current.Lag), "unread record"))
			confirmed, err := consent.confirm(cmd, action)
			if !confirmed {
				return err
			}
			if err := control.ForgetProcessor(cmd.Context(), inst, args[0], operator()); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Forgot %s.\n", args[0])
			if current.OpenDeadLetters > 0 {
				fmt.Fprintf(cmd.OutOrStdout(), "Its dead letters stay until `hookline dlq discard --processor %s`.\n", args[0])
			}
			return nil
		}),
	}
	consent.flags(cmd)
	return cmd
}
