package commands

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/ingress/reconciler"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/processors/spec"
	"github.com/hookline/hookline/schemas"
)

// shownEvents is how many recovered events are listed. The events table has them all, under the run's ID.
const shownEvents = 20

// reconcileReport is a run, and what each processor will make of it.
type reconcileReport struct {
	reconciler.Result
	DryRun     bool               `json:"dry_run"`
	Events     []recoveredEvent   `json:"first_events"`
	Processors []*processorIntake `json:"processors"`
}

type recoveredEvent struct {
	At     time.Time `json:"at,omitzero"`
	ID     string    `json:"event_id"`
	Type   string    `json:"event_type"`
	Object string    `json:"object_id,omitempty"`
}

type processorIntake struct {
	Name  string    `json:"processor"`
	Start time.Time `json:"start,omitzero"`
	// Takes and BeforeStart count the recovered events that it selects.
	Takes       int `json:"takes"`
	BeforeStart int `json:"before_start"`

	selector *spec.Selector
}

func newReconcileReport(ctx context.Context, cluster *kafka.Cluster, processors map[string]spec.Config, source string, dryRun bool) (*reconcileReport, error) {
	facts, err := cluster.Facts(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: if the topics do not exist yet, run hookline migrate", err)
	}
	report := &reconcileReport{DryRun: dryRun, Events: []recoveredEvent{}, Processors: []*processorIntake{}}
	for _, name := range slices.Sorted(maps.Keys(processors)) {
		cfg := processors[name]
		if !cfg.TakesSource(source) {
			continue
		}
		intake := &processorIntake{Name: name}
		intake.Start, err = cfg.Start.Since(facts, name)
		if err != nil {
			return nil, err
		}
		intake.selector, err = spec.NewSelector(cfg)
		if err != nil {
			return nil, err
		}
		report.Processors = append(report.Processors, intake)
	}
	return report, nil
}

func (r *reconcileReport) add(event *schemas.Event) {
	if len(r.Events) < shownEvents {
		r.Events = append(r.Events, recoveredEvent{At: event.OccurredAt.UTC(), ID: event.ID, Type: event.Type, Object: event.ObjectID})
	}
	for _, p := range r.Processors {
		// An event on which the filter fails is taken, to become a dead letter.
		switch selected, err := p.selector.Match(event); {
		case !selected && err == nil:
		case !event.OccurredAt.IsZero() && event.OccurredAt.Before(p.Start):
			p.BeforeStart++
		default:
			p.Takes++
		}
	}
}

func (r *reconcileReport) print(out io.Writer) error {
	say := func(format string, args ...any) { fmt.Fprintln(out, terminal.Line(fmt.Sprintf(format, args...))) }
	if len(r.Events) > 0 {
		table := terminal.NewTable(out, "HAPPENED", "EVENT", "TYPE", "OBJECT")
		for _, event := range r.Events {
			table.Row(terminal.Time(event.At), event.ID, event.Type, event.Object)
		}
		if err := table.Flush(); err != nil {
			return err
		}
		if more := int(r.Recovered) - len(r.Events); more > 0 {
			say("and %d more", more)
		}
		say("")
	}
	recovered, gets := "recovered", "gets"
	if r.DryRun {
		recovered, gets = "would recover", "would get"
	}
	window := "from " + terminal.Time(r.From) + " to " + terminal.Time(r.To)
	if r.Error != "" || r.FinishedAt.IsZero() {
		window += ", NOT COMPLETE"
	}
	say("Source %s, %s: checked %d, already had %d, %s %d.", r.Source, window, r.Checked, r.AlreadyHad, recovered, r.Recovered)
	for _, p := range r.Processors {
		if r.Recovered > 0 {
			say("Processor %s %s %d of them.", p.Name, gets, p.Takes)
		}
		if !r.From.Before(p.Start) {
			continue
		}
		say("Processor %s started at %s, and takes no recovered event from before then: %d left out.", p.Name, terminal.Time(p.Start), p.BeforeStart)
		if p.BeforeStart > 0 && r.DryRun {
			say("  A real run stores those too, and prints the command that sends them.")
		} else if p.BeforeStart > 0 {
			say("  They are stored. If nothing else has handled them: hookline replay --processor %s --run %s --happened-before %s", p.Name, r.ID, terminal.Time(p.Start))
		}
	}
	for _, note := range []struct {
		due  bool
		text string
	}{
		{r.Clipped, "The provider lists nothing older, so the run began there."},
		{r.From.Before(r.Start), "The source first received at " + terminal.Time(r.Start) + ": an earlier system may have handled what came before."},
		{r.Blind, "ClickHouse could not say what was already had, so all counts as missed. The processors drop the copies."},
		{r.Loss != "", "Lost: " + r.Loss + "."},
		{r.Caveat != "", r.Caveat},
		{len(r.Deleted) > 0, "Shopify no longer has the subscriptions to " + strings.Join(r.Deleted, ", ") + ": create them again."},
		{r.DryRun, "Dry run, so nothing was written."},
	} {
		if note.due {
			say("%s", note.text)
		}
	}
	return nil
}
