package commands

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/operations/replay"
	"github.com/hookline/hookline/schemas"
)

type replayJSON struct {
	outcomeJSON
	Unfinished int                `json:"unfinished,omitempty"`
	Dead       int                `json:"dead,omitempty"`
	Missing    *schemas.Shortfall `json:"missing,omitempty"`
}

func (a *app) replayCommand() *cobra.Command {
	var processor, id string
	var filter operations.EventFilter
	var consent consent
	var action operations.Action
	var request replayRequest
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:     "replay --processor NAME [EVENT-ID...]",
		Short:   "Send events that are still in Kafka to one processor again, with new idempotency keys",
		Example: "  hookline replay --processor crm evt_123\n  hookline replay --processor crm --type 'invoice.*' --since 2d --dry-run",
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, eventIDs []string) error {
			filter.EventIDs = append(filter.EventIDs, eventIDs...)
			if filter.IsZero() && !all {
				return errors.New("name events by their IDs, select them with options (--object, --type, --source, --since), or add --all")
			}
			requestHash := request.hash(processor, filter, action.Force)
			unfinished, resumed, err := replay.FindUnfinished(cmd.Context(), inst, requestHash)
			if err != nil {
				return err
			}
			letters := deadletters.Open(inst)
			defer letters.Close()
			plan, err := replay.Prepare(cmd.Context(), inst, letters, replay.Request{ID: cmp.Or(id, unfinished.ID), Processor: processor, Filter: filter, Force: action.Force})
			if err != nil {
				return err
			}
			defer plan.Close()
			if resumed && plan.ID == unfinished.ID {
				fmt.Fprintf(cmd.ErrOrStderr(), "This goes on with the unfinished replay %s of %s, so what that sent does not run again. To start anew, give a new --id.\n",
					unfinished.ID, terminal.Time(unfinished.StartedAt))
			}
			printLeftOut(cmd.ErrOrStderr(), plan)
			if plan.Events == 0 && plan.Unfinished+plan.Dead+plan.Stale > 0 {
				return errors.New("nothing was sent, since every event that matches is left out")
			} else if plan.Events == 0 {
				return errors.New("no event for that processor matches, among those that Kafka still keeps")
			}
			if !asJSON && (consent.dryRun || !consent.yes) {
				previewReplay(cmd.OutOrStdout(), plan)
			}
			confirmed, err := consent.confirm(cmd, fmt.Sprintf("Send %s to %s again, to take effect anew", count(plan.Events, "event"), processor))
			if err != nil {
				return err
			}
			sent := 0
			if confirmed {
				if err := replay.Begin(cmd.Context(), inst, requestHash, plan.ID); err != nil {
					return err
				}
				var erase func()
				action.By = operator()
				action.Progress, erase = terminal.Progress(cmd.ErrOrStderr(), plan.Events)
				sent, err = replay.Send(cmd.Context(), inst, plan, action)
				erase()
				if err != nil {
					return fmt.Errorf("stopped after %d of %d; run the same command again, or any replay with --id %s, and no event runs twice: %w", sent, plan.Events, plan.ID, err)
				}
				// This comes last, so that a command that is ended before it has reported is still unfinished.
				defer func() {
					if err := replay.End(cmd.Context(), inst, requestHash); err != nil {
						fmt.Fprintf(cmd.ErrOrStderr(), "All was sent, but that is not recorded, so the same command may run nothing again without a new --id: %v\n", err)
					}
				}()
				defer warnIfIdle(cmd, inst, processor)
			}
			if asJSON {
				return terminal.JSON(cmd.OutOrStdout(), replayJSON{
					outcomeJSON: outcomeJSON{Matched: plan.Events, Done: sent, DryRun: consent.dryRun, Stale: plan.Stale},
					Unfinished:  plan.Unfinished, Dead: plan.Dead, Missing: plan.Missing,
				})
			} else if confirmed {
				fmt.Fprintf(cmd.OutOrStdout(), "Sent %s to %s again.\n", count(sent, "event"), processor)
			}
			return nil
		}),
	}
	eventFlags(cmd, &filter, "were received")
	cmd.Flags().StringVar(&filter.Run, "run", "", "only events that the reconciler recovered in the run with this `ID`")
	cmd.Flags().Var((*terminal.Moment)(&filter.HappenedBefore), "happened-before", "only recovered events that happened at the provider before this time")
	request.watchFlags(cmd)
	consent.flags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&processor, "processor", "", "the `processor` that gets the events")
	flags.BoolVar(&all, "all", false, "replay every event that the processor selects")
	flags.BoolVar(&action.Force, "force", false, "call the handler even for stale events, which a newer version of their object has overtaken")
	flags.StringVar(&id, "id", "", "a `name` for this replay; if you repeat a replay under the same name, each event still runs only once")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	cobra.CheckErr(cmd.MarkFlagRequired("processor"))
	return cmd
}

func printLeftOut(out io.Writer, plan *replay.Plan) {
	if plan.Missing != nil {
		fmt.Fprintf(out, "Incomplete: %s.\n", plan.Missing)
	}
	if plan.Unselected > 0 {
		fmt.Fprintf(out, "Left out: %s that the sources, types or filter of %s do not select.\n", count(plan.Unselected, "event"), plan.Processor)
	}
	if plan.Erased > 0 {
		fmt.Fprintf(out, "Left out: %s.\n", count(plan.Erased, "erased event"))
	}
	if plan.Undecided > 0 {
		fmt.Fprintf(out, "Left out: %s for which the filter of %s fails. Fix the filter and run this again. The first is %s.\n",
			count(plan.Undecided, "event"), plan.Processor, terminal.Line(plan.FilterError))
	}
	if plan.Unfinished > 0 {
		fmt.Fprintf(out, "Left out: %s that %s has yet to read or finish, and that would take effect twice. See `hookline waiting`.\n", count(plan.Unfinished, "event"), plan.Processor)
	}
	if plan.Dead > 0 {
		fmt.Fprintf(out, "Left out: %s with an open dead letter. `hookline dlq replay` sends one again under its own idempotency key.\n", count(plan.Dead, "event"))
	}
	if plan.Stale > 0 {
		fmt.Fprintf(out, "Left out: %s.\n", whyStale(plan.Stale, "event"))
	}
}

func previewReplay(out io.Writer, plan *replay.Plan) {
	table := terminal.NewTable(out, "RECEIVED", "SOURCE", "EVENT", "TYPE", "OBJECT")
	for _, e := range plan.Sample {
		table.Row(terminal.Time(e.ReceivedAt), e.Source, withTenant(terminal.Clip(e.EventID, 70), e.Tenant), terminal.Clip(e.EventType, 50), terminal.Clip(e.ObjectID, 70))
	}
	_ = table.Flush() // the question that follows has the count
	if more := plan.Events - len(plan.Sample); more > 0 {
		fmt.Fprintf(out, "and %d more\n", more)
	}
}
