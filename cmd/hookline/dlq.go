package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/ops"
	"github.com/hookline/hookline/internal/terminal"
)

func (a *app) dlqCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlq",
		Short: "List, show, replay or discard dead letters",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.dlqListCommand(), a.dlqShowCommand(), a.dlqResolveCommand(true), a.dlqResolveCommand(false))
	return cmd
}

// letterChoice holds the flags that every dlq command takes.
type letterChoice struct {
	ops.LetterFilter
	all, asJSON bool
}

func (c *letterChoice) flags(cmd *cobra.Command) {
	eventFlags(cmd, &c.Events, "died")
	flags := cmd.Flags()
	flags.StringVar(&c.Processor, "processor", "", "only this `processor`'s")
	flags.StringVar(&c.Error, "error", "", "only those with this `text` in the last error or answer")
	flags.StringVar((*string)(&c.Status), "status", "", "only those with this `status`: open (the default), replayed, discarded or any")
	flags.BoolVar(&c.all, "all", false, "every dead letter that matches")
	flags.BoolVar(&c.asJSON, "json", false, "print JSON")
}

// choose lists the letters for a command that must not take all of them by a slip.
func (c *letterChoice) choose(cmd *cobra.Command, o *ops.Ops, ids []string) ([]ops.Letter, error) {
	if c.IDs = ids; len(ids) == 0 && !c.all && c.IsZero() && c.Processor+c.Error == "" {
		return nil, errors.New("name dead letters by their IDs or their events' IDs, filter them (--processor, --type, --error, --since), or add --all")
	}
	return o.Letters(cmd.Context(), c.LetterFilter)
}

func (a *app) dlqListCommand() *cobra.Command {
	const screenful = 50
	var choice letterChoice
	cmd := &cobra.Command{
		Use:     "list [ID...]",
		Aliases: []string{"ls"},
		Short:   "List dead letters, oldest first",
		Example: "  hookline dlq list --processor crm --error timeout --since 2h",
		RunE: a.operate(func(cmd *cobra.Command, o *ops.Ops, ids []string) error {
			choice.IDs = ids
			letters, err := o.Letters(cmd.Context(), choice.LetterFilter)
			switch {
			case err != nil:
				return err
			case choice.asJSON:
				return terminal.JSON(cmd.OutOrStdout(), letters)
			case len(letters) == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "No dead letters match.")
				return nil
			case len(letters) > screenful && !choice.all && terminal.Is(cmd.OutOrStdout()):
				defer fmt.Fprintf(cmd.ErrOrStderr(), "These are the latest %d of %d: add --all for the rest.\n", screenful, len(letters))
				letters = letters[len(letters)-screenful:]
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
		RunE: a.operate(func(cmd *cobra.Command, o *ops.Ops, ids []string) error {
			if len(ids) > 0 && choice.Status == "" {
				choice.Status = ops.AnyStatus
			}
			letters, err := choice.choose(cmd, o, ids)
			switch {
			case err != nil:
				return err
			case len(letters) == 0:
				return errors.New("no dead letters match")
			case len(letters) > 1 && payloadOnly:
				return fmt.Errorf("%d dead letters match, and --payload prints one: name it by the ID in `hookline dlq list`", len(letters))
			}
			show := showLetter
			if payloadOnly {
				show = showPayload
			} else if choice.asJSON {
				show = showLetterJSON
			}
			for letter, err := range o.Whole(cmd.Context(), letters) {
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
	cmd.Flags().BoolVar(&payloadOnly, "payload", false, "print only the payload, byte for byte unless to a terminal")
	cmd.MarkFlagsMutuallyExclusive("payload", "json")
	return cmd
}

// outcomeJSON is what a command that acts on many prints with --json.
type outcomeJSON struct {
	Matched int  `json:"matched"`
	Done    int  `json:"done"`
	DryRun  bool `json:"dry_run"`
}

func (a *app) dlqResolveCommand(replay bool) *cobra.Command {
	var choice letterChoice
	var consent consent
	var action ops.Action
	cmd := &cobra.Command{
		Use: "discard [ID...]", Short: "Give up on dead letters, which can still be replayed for 14 days",
		Example: "  hookline dlq discard --type 'test.*' --dry-run",
	}
	verb, past, resolve := "Discard", "Discarded", (*ops.Ops).DiscardLetters
	if replay {
		cmd.Use, cmd.Short = "replay [ID...]", "Send dead letters to their processors again, with the same idempotency keys"
		cmd.Example = "  hookline dlq replay evt_123\n  hookline dlq replay --processor crm --all --yes"
		verb, past, resolve = "Replay", "Replayed", (*ops.Ops).ReplayLetters
		cmd.Flags().BoolVar(&action.Force, "force", false, "hand over even an event that is stale")
	}
	cmd.RunE = a.operate(func(cmd *cobra.Command, o *ops.Ops, ids []string) error {
		letters, err := choice.choose(cmd, o, ids)
		if err == nil && replay {
			err = o.CheckReplay(letters, action.Force)
		}
		if err != nil {
			return err
		}
		if len(letters) == 0 && len(ids) > 0 {
			return errors.New("no open dead letter matches: for one that is resolved already, add --status replayed or --status discarded")
		}
		out, done, given := cmd.OutOrStdout(), 0, false
		if len(letters) > 0 {
			if !choice.asJSON && (consent.dryRun || !consent.yes) {
				previewLetters(out, letters)
			}
			if given, err = consent.given(cmd, verb+" "+count(len(letters), "dead letter")); err != nil {
				return err
			}
		}
		if given {
			var erase func()
			action.By = operator()
			action.Progress, erase = terminal.Progress(cmd.ErrOrStderr(), len(letters))
			done, err = resolve(o, cmd.Context(), letters, action)
			erase()
			if err != nil {
				return fmt.Errorf("stopped after %d of %d, and it is safe to run again: %w", done, len(letters), err)
			}
		}
		switch {
		case choice.asJSON:
			return terminal.JSON(out, outcomeJSON{Matched: len(letters), Done: done, DryRun: consent.dryRun})
		case len(letters) == 0:
			fmt.Fprintln(out, "No dead letters match.")
		case given && done < len(letters):
			fmt.Fprintf(out, "%s %s. Someone else resolved %d meanwhile.\n", past, count(done, "dead letter"), len(letters)-done)
		case given:
			fmt.Fprintf(out, "%s %s.\n", past, count(done, "dead letter"))
		}
		if replay && done > 0 {
			for _, processor := range processorsOf(letters) {
				warnIfIdle(cmd, o, processor)
			}
		}
		return nil
	})
	choice.flags(cmd)
	consent.flags(cmd)
	return cmd
}

func processorsOf(letters []ops.Letter) []string {
	var names []string
	for _, letter := range letters {
		if !slices.Contains(names, letter.Processor) {
			names = append(names, letter.Processor)
		}
	}
	return names
}
