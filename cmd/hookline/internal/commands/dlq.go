package commands

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
)

func (a *app) dlqCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlq",
		Short: "List, show, replay or discard dead letters",
		Long: "List, show, replay or discard dead letters. An ID is that of a dead letter or of its event.\n" +
			"To show, replay or discard, give an ID, an option such as --processor, or --all.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.dlqListCommand(), a.dlqShowCommand(), a.dlqResolveCommand(true), a.dlqResolveCommand(false))
	return cmd
}

// letterChoice holds the flags that every dlq command takes.
type letterChoice struct {
	deadletters.Filter
	all, asJSON bool
}

func (c *letterChoice) flags(cmd *cobra.Command) {
	choiceFlags{
		events: &c.EventFilter, processor: &c.Processor, errorText: &c.Error, status: (*string)(&c.Status), all: &c.all, asJSON: &c.asJSON,
		noun: "dead letter", happened: "became dead letters", statuses: "open (the default, except for dlq show with an ID), replayed, discarded or any",
	}.addTo(cmd)
}

// choose lists the letters that the flags select. It requires an ID, a filter or --all, so that a
// command does not act on every letter by mistake.
func (c *letterChoice) choose(cmd *cobra.Command, queue *deadletters.Queue, ids []string) (letters deadletters.Listing, count int, err error) {
	c.IDs = ids
	if len(ids) == 0 && !c.all && c.IsZero() && c.Processor+c.Error == "" {
		return nil, 0, errors.New("name dead letters by their IDs or their events' IDs, select them with options (--processor, --type, --error, --since), or add --all")
	}
	letters, err = queue.List(cmd.Context(), c.Filter)
	if err == nil {
		count, err = letters.Count()
	}
	return letters, count, err
}

func (a *app) dlqListCommand() *cobra.Command {
	const screenful = 50
	var choice letterChoice
	cmd := &cobra.Command{
		Use:     "list [ID...]",
		Aliases: []string{"ls"},
		Short:   "List dead letters, oldest first",
		Long: "List dead letters, oldest first. At a terminal it lists only the latest 50, unless you add --all.\n" +
			"It lists open dead letters, unless you give --status.",
		Example: "  hookline dlq list --processor crm --error timeout --since 2h",
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, ids []string) error {
			queue := deadletters.Open(inst)
			defer queue.Close()
			choice.IDs = ids
			letters, err := queue.List(cmd.Context(), choice.Filter)
			if err != nil {
				return err
			}
			letters = deadletters.Listing(untilDone(cmd.Context(), iter.Seq2[deadletters.Letter, error](letters)))
			if choice.asJSON {
				return printJSONArray(cmd.OutOrStdout(), iter.Seq2[deadletters.Letter, error](letters))
			}
			total, err := letters.Count()
			switch {
			case err != nil:
				return err
			case total == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "No dead letters match.")
				return nil
			case total > screenful && !choice.all && terminal.Is(cmd.OutOrStdout()):
				defer fmt.Fprintf(cmd.ErrOrStderr(), "These are the latest %d of %d: add --all for the rest.\n", screenful, total)
				seen := 0
				letters = letters.Where(func(*deadletters.Letter) bool {
					seen++
					return seen > total-screenful
				})
			}
			return printLetters(cmd.OutOrStdout(), letters)
		}),
	}
	choice.flags(cmd)
	return cmd
}

func (a *app) dlqShowCommand() *cobra.Command {
	var choice letterChoice
	var payloadOnly bool
	cmd := &cobra.Command{
		Use:     "show [ID...]",
		Short:   "Show dead letters with their payloads, headers and failures",
		Example: "  hookline dlq show evt_123\n  hookline dlq show dl_5f2c1a9b --payload > event.json",
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, ids []string) error {
			queue := deadletters.Open(inst)
			defer queue.Close()
			if len(ids) > 0 && choice.Status == "" {
				choice.Status = deadletters.AnyStatus
			}
			letters, total, err := choice.choose(cmd, queue, ids)
			switch {
			case err != nil:
				return err
			case total == 0:
				return errors.New("no dead letters match")
			case total > 1 && payloadOnly:
				return fmt.Errorf("%d dead letters match, and --payload prints one: name it by the ID in `hookline dlq list`", total)
			}
			show := showLetter
			if payloadOnly {
				show = showPayload
			} else if choice.asJSON {
				show = showLetterJSON
			}
			for letter, err := range queue.Details(cmd.Context(), letters) {
				if err == nil && payloadOnly {
					err = explainPayload(cmd.ErrOrStderr(), letter.PayloadKept)
				}
				if err == nil {
					err = show(cmd.OutOrStdout(), letter)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}),
	}
	choice.flags(cmd)
	cmd.Flags().BoolVar(&payloadOnly, "payload", false, "print only the payload, after redaction")
	cmd.MarkFlagsMutuallyExclusive("payload", "json")
	return cmd
}

// outcomeJSON is what a command that acts on many dead letters prints with --json.
type outcomeJSON struct {
	Matched int  `json:"matched"`
	Done    int  `json:"done"`
	DryRun  bool `json:"dry_run"`
	// Stale counts those that a replay leaves out, because their processor would skip them.
	Stale int `json:"stale,omitempty"`
}

func whyStale(n int, noun string) string {
	return count(n, noun) + " would be skipped as stale, since a newer version came first, or may have before the dedup_window. --force delivers a stale event"
}

func (a *app) dlqResolveCommand(replay bool) *cobra.Command {
	var choice letterChoice
	var consent consent
	var action operations.Action
	cmd := &cobra.Command{
		Use: "discard [ID...]", Short: "Mark dead letters as discarded (you can still replay them for 14 days)",
		Example: "  hookline dlq discard --type 'test.*' --dry-run",
	}
	verb, past, resolve := "Discard", "Discarded", (*deadletters.Queue).Discard
	if replay {
		cmd.Use, cmd.Short = "replay [ID...]", "Send dead letters to their processors again, with the same idempotency keys"
		cmd.Example = "  hookline dlq replay evt_123\n  hookline dlq replay --processor crm --all --yes"
		verb, past, resolve = "Replay", "Replayed", (*deadletters.Queue).Replay
		cmd.Flags().BoolVar(&action.Force, "force", false, "call the handler even for stale events, which a newer version of their object has overtaken")
	}
	cmd.RunE = a.operate(func(cmd *cobra.Command, inst *operations.Installation, ids []string) error {
		queue := deadletters.Open(inst)
		defer queue.Close()
		letters, total, err := choice.choose(cmd, queue, ids)
		if err != nil {
			return err
		}
		if total == 0 && len(ids) > 0 {
			return errors.New("no open dead letter matches: to select a resolved one, add --status replayed or --status discarded")
		}
		stale := 0
		if replay {
			plan, err := queue.PlanReplay(cmd.Context(), letters, action.Force)
			if err != nil {
				return err
			}
			defer plan.Close()
			letters, total, stale = plan.Letters, plan.Count, plan.Stale
			if stale > 0 && total == 0 {
				return fmt.Errorf("nothing was replayed: %s", whyStale(stale, "dead letter"))
			} else if stale > 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "Left out: %s.\n", whyStale(stale, "dead letter"))
			}
		}
		out, done, confirmed := cmd.OutOrStdout(), 0, false
		if total > 0 {
			if !choice.asJSON && (consent.dryRun || !consent.yes) {
				previewLetters(out, letters, total)
			}
			confirmed, err = consent.confirm(cmd, verb+" "+count(total, "dead letter"))
			if err != nil {
				return err
			}
		}
		var processors []string
		if confirmed {
			var erase func()
			action.By = operator()
			action.Progress, erase = terminal.Progress(cmd.ErrOrStderr(), total)
			done, err = resolve(queue, cmd.Context(), letters.Where(func(l *deadletters.Letter) bool {
				if !slices.Contains(processors, l.Processor) {
					processors = append(processors, l.Processor)
				}
				return true
			}), action)
			erase()
			if err != nil {
				return fmt.Errorf("stopped after %d of %d, and it is safe to run again: %w", done, total, err)
			}
		}
		switch {
		case choice.asJSON:
			return terminal.JSON(out, outcomeJSON{Matched: total, Done: done, DryRun: consent.dryRun, Stale: stale})
		case total == 0:
			fmt.Fprintln(out, "No dead letters match.")
		case confirmed && done < total:
			fmt.Fprintf(out, "%s %s. The other %d are erased, or someone else resolved them meanwhile.\n", past, count(done, "dead letter"), total-done)
		case confirmed:
			fmt.Fprintf(out, "%s %s.\n", past, count(done, "dead letter"))
		}
		if replay && done > 0 {
			for _, processor := range processors {
				warnIfIdle(cmd, inst, processor)
			}
		}
		return nil
	})
	choice.flags(cmd)
	consent.flags(cmd)
	return cmd
}
