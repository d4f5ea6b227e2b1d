package commands

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/erase"
)

func printErasePlan(out io.Writer, plan *erase.Plan, drop bool) {
	events := plan.Events()
	if len(events) == 0 {
		fmt.Fprintln(out, "No event matches.")
	} else {
		table := terminal.NewTable(out, "RECEIVED", "SOURCE", "TENANT", "EVENT", "TYPE", "OBJECT")
		for _, e := range events {
			table.Row(terminal.Time(e.ReceivedAt), e.Source, e.Tenant, e.EventID, e.EventType, e.ObjectID)
		}
		_ = table.Flush() // the question that follows has the count
	}
	if n := plan.Quarantined(); n > 0 {
		fmt.Fprintf(out, "The quarantine has %s with a value.\n", count(n, "request"))
	}
	unfinished := plan.Unfinished()
	printUnfinished(out, unfinished, len(unfinished), drop)
}

func printUnfinished(out io.Writer, named []erase.UnfinishedEvent, total int, drop bool) {
	if total == 0 {
		return
	}
	fmt.Fprintln(out, "\nUnfinished work")
	table := terminal.NewTable(out, "PROCESSOR", "STATE", "EVENT", "TYPE")
	for _, e := range named {
		table.Row(e.Processor, e.State, e.EventID, e.EventType)
	}
	_ = table.Flush() // the lines that follow would fail too
	if total > len(named) {
		fmt.Fprintf(out, "and %d more, which --dry-run shows\n", total-len(named))
	}
	isDead := func(e erase.UnfinishedEvent) bool { return e.State == "dead" }
	if slices.ContainsFunc(named, isDead) {
		fmt.Fprintln(out, "An erasure discards the dead letters. One that must still be handled has to be replayed before it.")
	}
	switch {
	case !slices.ContainsFunc(named, func(e erase.UnfinishedEvent) bool { return !isDead(e) }):
	case drop:
		fmt.Fprintln(out, "The processors drop the waiting and unread events, without calling their handlers.")
	default:
		fmt.Fprintln(out, "The processors finish the waiting and unread events. To drop them, run this with --unfinished drop.")
	}
}

func printReceipt(out io.Writer, r *erase.Receipt) error {
	table := terminal.NewTable(out)
	for _, row := range [][2]string{
		{"Erasure", r.ID}, {"Status", r.Status}, {"Erased", terminal.Time(r.ErasedAt) + " by " + r.By}, {"Checked", terminal.Time(r.CheckedAt)},
		{"Source", r.Source}, {"Tenant", r.Tenant}, {"Values", strconv.Itoa(r.Values)},
	} {
		if row[1] != "" {
			table.Row(row[:]...)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nGone now: the payloads, headers and answers of %s\n", count(r.Events, "event"))
	for _, name := range slices.Sorted(maps.Keys(r.Rows)) {
		fmt.Fprintf(out, "  %s of table %s\n", count(r.Rows[name], "row"), terminal.Line(name))
	}
	fmt.Fprintf(out, "  %s\n  %s\n\n", count(r.DeadLetters, "dead letter"), count(r.Quarantined, "quarantined request"))
	table = terminal.NewTable(out, "TOPIC", "COPIES", "GONE BY")
	for _, topic := range r.Topics {
		when := topic.Note
		if !topic.GoneBy.IsZero() {
			when = terminal.Time(topic.GoneBy)
		}
		table.Row(topic.Topic, strconv.Itoa(topic.Copies), when)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	printUnfinished(out, r.Unfinished, r.UnfinishedCount, r.Drop)
	fmt.Fprintln(out)
	for _, note := range r.Notes {
		fmt.Fprintln(out, terminal.Line(note))
	}
	next := "To confirm it, run: hookline erase --confirm " + r.ID
	if r.Status == erase.StatusConfirmed {
		next = "Confirmed: nothing of these events is left."
	} else if !r.ConfirmAfter.IsZero() {
		next = fmt.Sprintf("To confirm it, run this after %s: hookline erase --confirm %s", terminal.Time(r.ConfirmAfter), r.ID)
	}
	_, err := fmt.Fprintln(out, next)
	return err
}

func listReceipts(cmd *cobra.Command, inst *operations.Installation, asJSON bool) error {
	receipts, err := erase.Receipts(cmd.Context(), inst.Cluster)
	switch {
	case err != nil:
		return err
	case asJSON:
		return terminal.JSON(cmd.OutOrStdout(), receipts)
	case len(receipts) == 0:
		fmt.Fprintln(cmd.OutOrStdout(), "Nothing has been erased.")
		return nil
	}
	table := terminal.NewTable(cmd.OutOrStdout(), "ID", "ERASED", "BY", "EVENTS", "STATUS", "CONFIRM AFTER")
	for _, r := range receipts {
		table.Row(r.ID, terminal.Time(r.ErasedAt), r.By, strconv.Itoa(r.Events), r.Status, terminal.Time(r.ConfirmAfter))
	}
	return table.Flush()
}
