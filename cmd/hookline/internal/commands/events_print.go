package commands

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/operations/tail"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/analytics"
)

// matchWords says whether an event is about the ID that was searched for.
var matchWords = map[bool]string{true: "about it", false: "mentions it"}

// printFound takes at least one row.
func printFound(out io.Writer, found []analytics.Found) error {
	headings := []string{"TIME", "SOURCE", "EVENT", "TYPE", "OBJECT", "OUTCOME"}
	const matchColumn = 5
	if found[0].About != nil {
		headings = slices.Insert(headings, matchColumn, "MATCH")
	}
	table := terminal.NewTable(out, headings...)
	for _, e := range found {
		var outcomes []string
		for _, v := range e.Verdicts {
			outcome := cmp.Or(v.Processor, "ingress") + ": " + v.Label()
			if v.Detail != "" {
				outcome += " (" + terminal.Clip(v.Detail, 60) + ")"
			}
			outcomes = append(outcomes, outcome)
		}
		outcome := cmp.Or(strings.Join(outcomes, ", "), "stored")
		if e.Origin != string(schemas.OriginWebhook) {
			outcome += " [" + e.Origin + "]"
		}
		cells := []string{terminal.Time(e.At), e.Source, withTenant(e.EventID, e.Tenant), terminal.Clip(e.EventType, 50), terminal.Clip(e.ObjectID, 70), outcome}
		if e.About != nil {
			cells = slices.Insert(cells, matchColumn, matchWords[*e.About])
		}
		table.Row(cells...)
	}
	return table.Flush()
}

// withTenant tells apart two tenants' events that have one ID.
func withTenant(eventID, tenant string) string {
	if tenant == "" {
		return eventID
	}
	return eventID + " (" + tenant + ")"
}

// printCursors says how to list the rows on either side of a page.
func printCursors(out io.Writer, page analytics.Page) {
	if page.Previous != "" {
		fmt.Fprintf(out, "There are newer ones: use --cursor %s.\n", page.Previous)
	}
	if page.Next != "" {
		fmt.Fprintf(out, "There are older ones: raise --limit, or use --cursor %s.\n", page.Next)
	}
}

// traceIDs lists the traces of the attempts, each once. Each copy that the provider sent has its own.
func traceIDs(attempts []analytics.Decision) string {
	var ids []string
	for _, a := range attempts {
		if a.TraceID != "" && !slices.Contains(ids, a.TraceID) {
			ids = append(ids, a.TraceID)
		}
	}
	return strings.Join(ids, " ")
}

func printStory(out io.Writer, story *analytics.Story) error {
	e := story.Event
	table := terminal.NewTable(out)
	for _, row := range [][2]string{
		{"Event", e.EventID}, {"Type", e.EventType}, {"Object", strings.TrimSpace(e.ObjectKind + " " + e.ObjectID)},
		{"Source", e.Source}, {"Tenant", e.Tenant}, {"Received", terminal.Time(e.ReceivedAt)}, {"Trace", traceIDs(story.Attempts)},
	} {
		if row[1] != "" {
			table.Row(row[:]...)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	type step struct {
		at    time.Time
		cells []string
	}
	var steps []step
	resent := false
	for _, r := range story.Requests {
		resent = resent || r.Outcome == string(schemas.DeliveryDuplicate)
		steps = append(steps, step{r.ReceivedAt, []string{"delivery", r.Outcome, fmt.Sprintf("%d in %.0f ms %s", r.Status, r.LatencyMS, r.Reason)}})
	}
	for _, c := range story.Copies {
		if c.Origin != string(schemas.OriginWebhook) {
			steps = append(steps, step{c.ReceivedAt, []string{c.Origin, "stored", c.ReplayFor + replayedBy(c)}})
		}
	}
	for _, a := range story.Attempts {
		resent = resent || a.Outcome == string(schemas.DeliveryDuplicate) && a.Origin == string(schemas.OriginWebhook)
		detail := ""
		if a.Attempt > 0 {
			detail = fmt.Sprintf("attempt %d in %.0f ms %s %s", a.Attempt, a.LatencyMS, a.Error, terminal.Clip(strings.Join(strings.Fields(a.Response), " "), 120))
		}
		steps = append(steps, step{a.At, []string{a.Processor, analytics.Verdict{Outcome: a.Outcome, Stale: a.Stale}.Label(), detail}})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return a.at.Compare(b.at) })
	fmt.Fprintln(out, "\nDeliveries and attempts")
	for _, s := range steps {
		table.Row("  "+terminal.Time(s.at), s.cells[0], s.cells[1], strings.TrimSpace(s.cells[2]))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if resent {
		fmt.Fprintln(out, "\nThe provider's resend is a duplicate, and calls no handler. To run one again, use `hookline replay`.")
	}
	_, err := fmt.Fprintf(out, "\nHeaders\n%s\n\nPayload (%d bytes, %s)\n%s\n",
		indented(story.Content.Headers), e.PayloadBytes, story.Content.Kept, indented(story.Content.Payload))
	return err
}

func printTailEntry(out io.Writer, s *tail.Entry, asJSON bool) error {
	var line bytes.Buffer
	if asJSON {
		var indented bytes.Buffer
		if err := cmp.Or(terminal.JSON(&indented, s), json.Compact(&line, indented.Bytes())); err != nil {
			return err
		}
	} else {
		line.WriteString(terminal.Line(strings.TrimSpace(fmt.Sprintf("%s  %-10s  %-12s  %s  %s  %s  %s",
			terminal.Time(s.At), s.Outcome, cmp.Or(s.Processor, s.Source), withTenant(s.EventID, s.Tenant), s.EventType, s.ObjectID, s.Error))))
	}
	_, err := fmt.Fprintln(out, line.String())
	return err
}

func replayedBy(c analytics.Copy) string {
	if c.ReplayedBy == "" {
		return ""
	}
	return ", by " + c.ReplayedBy
}
