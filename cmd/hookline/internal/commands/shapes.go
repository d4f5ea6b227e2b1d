package commands

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/sinks/analytics"
)

func (a *app) shapesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "shapes", Short: "List the fields that providers send, and how they have changed", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	fields := &cobra.Command{
		Use: "list", Short: "List the fields and JSON types that have been seen",
		Example: "  hookline shapes list --source billing --type invoice.paid",
	}
	listShapes(a, fields, printShapeFields, func(history analytics.History, search analytics.ShapeSearch) ([]analytics.ShapeField, error) {
		return history.ShapeFields(fields.Context(), search)
	})
	changes := &cobra.Command{Use: "changes", Short: "List the fields that have disappeared or changed type, and new API versions"}
	listShapes(a, changes, printShapeChanges, func(history analytics.History, search analytics.ShapeSearch) ([]analytics.ShapeChange, error) {
		file, err := setting.Load(a.configPath)
		if err != nil {
			return nil, err
		}
		uses, err := analytics.ReadFieldUses(file)
		if err != nil {
			return nil, err
		}
		return history.ShapeChanges(changes.Context(), search, uses)
	})
	cmd.AddCommand(fields, changes)
	return cmd
}

// listShapes makes cmd print what find returns.
func listShapes[Row any](a *app, cmd *cobra.Command, printRows func(io.Writer, []Row) error, find func(analytics.History, analytics.ShapeSearch) ([]Row, error)) {
	var search analytics.ShapeSearch
	var limit int
	var asJSON bool
	cmd.Args = cobra.NoArgs
	cmd.RunE = a.withHistory(func(cmd *cobra.Command, history analytics.History, _ []string) error {
		if limit < 1 || limit > maxListed {
			return fmt.Errorf("--limit must be from 1 to %d: `hookline sql` prints any number of rows", maxListed)
		}
		search.Limit = limit + 1
		rows, err := find(history, search)
		if err != nil {
			return err
		}
		if len(rows) > limit {
			rows = rows[:limit]
			defer fmt.Fprintf(cmd.ErrOrStderr(), "These are the first %d: narrow the list, or raise --limit.\n", limit)
		}
		if asJSON {
			return terminal.JSON(cmd.OutOrStdout(), rows)
		}
		if len(rows) == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "There is nothing to list.")
			return nil
		}
		return printRows(cmd.OutOrStdout(), rows)
	})
	flags := cmd.Flags()
	flags.StringVar(&search.Source, "source", "", "only fields from this `source`")
	flags.StringVar(&search.Type, "type", "", "only fields of this event `type` (not a glob)")
	flags.StringVar(&search.Field, "field", "", "only fields with this `text` in their path")
	flags.IntVar(&limit, "limit", 1000, "the maximum number of rows to list")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
}

func printShapeFields(out io.Writer, fields []analytics.ShapeField) error {
	table := terminal.NewTable(out, "SOURCE", "TYPE", "FIELD", "JSON TYPE", "FIRST SEEN", "LAST SEEN", "FIRST EVENT")
	for _, f := range fields {
		table.Row(f.Source, f.EventType, f.Field, f.JSONType, terminal.Time(f.FirstSeen), terminal.Time(f.LastSeen), f.EventID)
	}
	return table.Flush()
}

func printShapeChanges(out io.Writer, changes []analytics.ShapeChange) error {
	table := terminal.NewTable(out, "SINCE", "UNTIL", "SOURCE", "CHANGE", "TYPES", "FIRST EVENT", "USED BY")
	for _, c := range changes {
		until := "now"
		if c.EndedAt != nil {
			until = terminal.Time(*c.EndedAt)
		}
		table.Row(terminal.Time(c.FirstAt), until, c.Source, c.Summary, terminal.Clip(strings.Join(c.EventTypes, ", "), 60), c.EventID, strings.Join(c.UsedBy, ", "))
	}
	return table.Flush()
}
