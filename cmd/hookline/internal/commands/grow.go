package commands

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/grow"
)

func (a *app) growCommand() *cobra.Command {
	var ask consent
	var cancel bool
	var quiet time.Duration
	cmd := &cobra.Command{
		Use:     "grow PARTITIONS",
		Short:   "Add partitions to the events topic while hookline runs, without losing deduplication or order",
		Example: "  hookline grow 24",
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, args []string) error {
			if cancel {
				return grow.Cancel(cmd.Context(), inst)
			}
			to, err := strconv.ParseInt(append(args, "")[0], 10, 32)
			if err != nil || len(args) != 1 {
				return errors.New("name the new number of partitions: hookline grow 24")
			}
			growth, err := grow.Plan(cmd.Context(), inst, int32(to))
			if err != nil {
				return err
			}
			if growth.From != growth.To {
				action := fmt.Sprintf("Grow from %d to %d partitions, which cannot be undone, while an ingress with no spool answers 503", growth.From, to)
				if growth.Late {
					action += ", and accept that events since the count was changed by hand may be handled out of order or twice"
				}
				confirmed, err := ask.confirm(cmd, action)
				if !confirmed {
					return err
				}
				if err := grow.Run(cmd.Context(), inst, growth, quiet, operator(), func(stage string) { fmt.Fprintln(cmd.ErrOrStderr(), stage) }); err != nil {
					return fmt.Errorf("%w\nEvents are held back until you run `hookline grow %d` again, or `hookline grow --cancel`", err, to)
				}
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The events topic and every processor's state have %d partitions.\n", to)
			return nil
		}),
	}
	ask.flags(cmd)
	cmd.Flags().BoolVar(&cancel, "cancel", false, "cancel an unfinished grow that has not added partitions yet")
	cmd.Flags().DurationVar(&quiet, "quiet", 10*time.Second, "how long the topic must get no new record before every writer is taken to have stopped")
	cmd.MarkFlagsMutuallyExclusive("cancel", "dry-run")
	return cmd
}
