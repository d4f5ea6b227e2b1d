package commands

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/operations/tail"
	"github.com/hookline/hookline/sinks/analytics"
	"github.com/hookline/hookline/sinks/clickhouse"
)

func (a *app) eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "events", Short: "List, show and follow events", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.eventsListCommand(), a.eventsShowCommand(), a.eventsTailCommand())
	return cmd
}

// withHistory makes the RunE of a command that reads ClickHouse.
func (a *app) withHistory(run func(cmd *cobra.Command, history analytics.History, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := a.load(needsClickHouse)
		if err != nil {
			return err
		}
		db, err := clickhouse.Open(cfg.ClickHouse)
		if err != nil {
			return err
		}
		defer db.Close()
		if err := db.Check(cmd.Context()); err != nil {
			return fmt.Errorf("%w. `hookline events tail`, `dlq` and `status` work without it", err)
		}
		return run(cmd, analytics.History{Conn: db, Sources: cfg.SourceNames}, args)
	}
}

// maxListed keeps a listing, which is held in memory, to a few megabytes. `hookline sql` streams any number.
const maxListed = 10_000

func (a *app) eventsListCommand() *cobra.Command {
	var search analytics.Search
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list [ID]",
		Short: "List the latest events, newest first, with what became of each",
		Long: "List the latest events, newest first, with what became of each.\n\n" +
			"With an ID, it lists the events that are about that ID, and those that mention it anywhere in their payload.",
		Example: "  hookline events list --type 'invoice.*' --outcome failed --since 2h\n  hookline events list cus_123",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withHistory(func(cmd *cobra.Command, history analytics.History, args []string) error {
			search.Mentions = strings.TrimSpace(strings.Join(args, ""))
			if search.Limit < 1 || search.Limit > maxListed {
				return fmt.Errorf("--limit must be from 1 to %d: `hookline sql` prints any number of rows", maxListed)
			}
			page, err := history.Search(cmd.Context(), search)
			if err != nil {
				return err
			}
			typo := explainEmptySearch(search.Type, search.Source)
			if typo != nil && len(page.Events) == 0 {
				return typo
			}
			defer printCursors(cmd.ErrOrStderr(), page)
			if asJSON {
				return terminal.JSON(cmd.OutOrStdout(), page.Events)
			} else if len(page.Events) == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "No event matches. Requests that were refused are under --outcome rejected.")
				return nil
			}
			return printFound(cmd.OutOrStdout(), page.Events)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&search.Event, "event", "", "only this event `ID`")
	flags.StringVar(&search.Object, "object", "", "only events about this object `ID`")
	flags.StringVar(&search.Type, "type", "", "only event types that match a `glob`, such as 'invoice.*'")
	flags.StringVar(&search.Source, "source", "", "only events from this `source`")
	flags.StringVar(&search.Tenant, "tenant", "", "only events of this `tenant`")
	flags.StringVar(&search.Processor, "processor", "", "list what this `processor` decided about events, instead of the stored events")
	flags.StringVar(&search.Outcome, "outcome", "", "list the processors' decisions or the ingress's requests that had this `outcome`, instead of the stored events: "+strings.Join(analytics.Outcomes, ", "))
	flags.StringVar(&search.Origin, "origin", "", "only events with this `origin`: "+strings.Join(analytics.Origins, ", "))
	flags.StringVar(&search.Run, "run", "", "only events that the reconciler's run with this `ID` recovered")
	flags.StringVar(&search.Cursor, "cursor", "", "show another page, from the `cursor` that an earlier listing printed")
	flags.Var((*terminal.Moment)(&search.Since), "since", "only events since this time: "+timeForms)
	flags.Var((*terminal.Moment)(&search.Until), "until", "only events before this time")
	flags.IntVar(&search.Limit, "limit", 50, "the maximum number of rows to list")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) eventsShowCommand() *cobra.Command {
	var name analytics.Name
	var asJSON, payload bool
	cmd := &cobra.Command{
		Use:   "show EVENT-ID",
		Short: "Show an event's payload, and every delivery and attempt",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one event ID, as `hookline events list` prints them")
			}
			return nil
		},
		RunE: a.withHistory(func(cmd *cobra.Command, history analytics.History, args []string) error {
			name.EventID = strings.TrimSpace(args[0])
			story, err := history.Story(cmd.Context(), name)
			kept := story.Content.Kept
			switch {
			case err != nil:
				return err
			case asJSON:
				return terminal.JSON(cmd.OutOrStdout(), story)
			case !payload:
				return printStory(cmd.OutOrStdout(), &story)
			case kept == "none" || kept == "expired":
				return errors.New("ClickHouse does not have this payload: see clickhouse.sources and clickhouse.retention")
			}
			if err := explainPayload(cmd.ErrOrStderr(), kept); err != nil {
				return err
			}
			return showPayload(cmd.OutOrStdout(), deadletters.Detail{Payload: []byte(story.Content.Payload)})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&name.Source, "source", "", "the event's `source`, if several sources have an event with this ID")
	flags.StringVar(&name.Tenant, "tenant", "", "the event's `tenant`, if several tenants have an event with this ID")
	flags.BoolVar(&payload, "payload", false, "print only the payload")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("payload", "json")
	return cmd
}

func (a *app) eventsTailCommand() *cobra.Command {
	var filter operations.EventFilter
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "tail",
		Short:   "Follow new events and the processors' decisions about them (needs only Kafka)",
		Example: "  hookline events tail --type 'invoice.*'\n  hookline events tail --since 5m --json",
		Args:    cobra.NoArgs,
		RunE: a.operate(func(cmd *cobra.Command, inst *operations.Installation, _ []string) error {
			started := func() { fmt.Fprintln(cmd.ErrOrStderr(), "Following events. Ctrl-C stops it.") }
			return tail.Follow(cmd.Context(), inst, filter, started, func(s tail.Entry) error { return printTailEntry(cmd.OutOrStdout(), &s, asJSON) })
		}),
	}
	eventFlags(cmd, &filter, "happened")
	cobra.CheckErr(cmd.Flags().MarkHidden("until"))
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object on each line")
	return cmd
}
