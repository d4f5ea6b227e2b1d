package commands

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/waiting"
	"github.com/hookline/hookline/schemas"
)

func (a *app) waitingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "waiting",
		Short: "List waiting events, retry them now, or make them dead letters",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.waitingListCommand(),
		a.waitingActionCommand(schemas.WaitingRetry, "Retry", &cobra.Command{
			Short:   "Call the handler for waiting events now, without waiting for their next retry",
			Example: "  hookline waiting retry evt_123\n  hookline waiting retry --processor crm --error 401 --yes",
		}),
		a.waitingActionCommand(schemas.WaitingGiveUp, "Give up on", &cobra.Command{
			Short:   "Make waiting events dead letters, so that later events of the same objects can run",
			Example: "  hookline waiting give-up evt_123\n  hookline waiting give-up --type 'test.*' --dry-run",
		}))
	return cmd
}

// waitingChoice holds the flags that every waiting command takes.
type waitingChoice struct {
	waiting.Filter
	all, asJSON bool
}

func (c *waitingChoice) flags(cmd *cobra.Command) {
	choiceFlags{
		events: &c.EventFilter, processor: &c.Processor, errorText: &c.Error, status: (*string)(&c.Status), all: &c.all, asJSON: &c.asJSON,
		noun: "waiting event", happened: "were received", statuses: "retrying, queued, behind, settling or held",
	}.addTo(cmd)
}

func (a *app) waitingListCommand() *cobra.Command {
	const screenful = 50
	var choice waitingChoice
	cmd := &cobra.Command{
		Use:     "list [EVENT-ID...]",
		Aliases: []string{"ls"},
		Short:   "List the events that processors have read but not finished, oldest first",
		Example: "  hookline waiting list --processor crm --type 'invoice.*'",
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, ids []string) error {
			queue := waiting.Open(inst)
			defer queue.Close()
			choice.EventIDs = append(choice.EventIDs, ids...)
			selection, err := queue.Select(cmd.Context(), choice.Filter)
			if err != nil {
				return err
			}
			defer selection.Close()
			out, events := cmd.OutOrStdout(), untilDone(cmd.Context(), selection.All())
			total := selection.Len()
			switch {
			case choice.asJSON:
				return printJSONArray(out, events)
			case total == 0:
				fmt.Fprintln(out, "No waiting events match.")
				return nil
			case total > screenful && !choice.all && terminal.Is(out):
				defer fmt.Fprintf(cmd.ErrOrStderr(), "These are the oldest %d of %d: add --all for the rest.\n", screenful, total)
				events = firstWaiting(events, screenful, func(waiting.Status) bool { return true })
			}
			return printWaiting(out, events)
		}),
	}
	choice.flags(cmd)
	return cmd
}

func (a *app) waitingActionCommand(what schemas.WaitingAction, verb string, cmd *cobra.Command) *cobra.Command {
	var choice waitingChoice
	var consent consent
	var timeout time.Duration
	cmd.Use = string(what) + " [EVENT-ID...]"
	cmd.RunE = a.operate(func(cmd *cobra.Command, inst *operations.Installation, ids []string) error {
		queue := waiting.Open(inst)
		defer queue.Close()
		choice.EventIDs = append(choice.EventIDs, ids...)
		if !choice.all && choice.IsZero() && choice.Processor+choice.Error+string(choice.Status) == "" {
			return errors.New("name waiting events by their IDs, select them with options (--processor, --type, --error, --since), or add --all")
		}
		selection, err := queue.Select(cmd.Context(), choice.Filter)
		if err != nil {
			return err
		}
		defer selection.Close()
		out, total, confirmed := cmd.OutOrStdout(), selection.Actionable(what), false
		if total > 0 {
			if !choice.asJSON && (consent.dryRun || !consent.yes) {
				previewWaiting(out, selection, what)
			}
			confirmed, err = consent.confirm(cmd, verb+" "+count(total, "waiting event"))
			if err != nil {
				return err
			}
		}
		var results []waiting.WaitingResult
		if confirmed {
			progress, erase := terminal.Progress(cmd.ErrOrStderr(), total)
			results, err = queue.Act(cmd.Context(), selection, what, operations.Action{By: operator(), Progress: progress}, timeout)
			erase()
			if err != nil {
				return err
			}
		}
		outcome := selection.Outcome(what, results)
		outcome.DryRun = consent.dryRun
		if err := printWaitingOutcome(out, outcome, choice.asJSON); err != nil {
			return err
		}
		return notDone(results, total == 0 && len(choice.EventIDs) > 0)
	})
	choice.flags(cmd)
	consent.flags(cmd)
	cmd.Flags().DurationVar(&timeout, "wait", time.Minute, "how long to wait for the processors to act")
	return cmd
}

// notDone makes the command fail if what it was asked for has not happened, so that a script can tell.
func notDone(results []waiting.WaitingResult, noneOfNamedMatched bool) error {
	if noneOfNamedMatched {
		return errors.New("nothing was done to the events that you named: `hookline events show ID` shows what became of an event")
	}
	unanswered := 0
	for _, result := range results {
		unanswered += result.Unanswered
	}
	if unanswered > 0 {
		return fmt.Errorf("the request has had no effect on %s yet", count(unanswered, "event"))
	}
	return nil
}
