package commands

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/internal/pattern"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/processors/runner"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/analytics"
)

type tryFlags struct {
	file, eventType string
	headers         []string
	name            analytics.Name
	asJSON          bool
}

func (a *app) tryCommand() *cobra.Command {
	var f tryFlags
	cmd := &cobra.Command{
		Use:   "try PROCESSOR [EVENT-ID]",
		Short: "Print what a processor would select and send, and send nothing",
		Long: "Print whether a processor selects an event, and the request, record or statement that its handler would make, with\n" +
			"credentials masked. It exits with 1 if the filter or a template fails on the event.",
		Example: "  hookline try crm --file invoice.json\n  hookline try deploys --file push.json --source code --type push\n  hookline try crm evt_123",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 && f.file != "" || len(args) == 2 && f.file == "" {
				return nil
			}
			return errors.New("name a processor and one event: hookline try PROCESSOR --file BODY, or hookline try PROCESSOR EVENT-ID")
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.try(cmd, &f, args) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.file, "file", "", "a `file` that holds a webhook's body, or - for standard input; it needs no signature and no running service, and each event in it is printed")
	flags.StringVar(&f.name.Source, "source", "", "the event's `source` (default for a file: the processor's first)")
	flags.StringVar(&f.name.Tenant, "tenant", "", "the event's `tenant`")
	flags.StringVar(&f.eventType, "type", "", "with --file: the event's type, if the provider sends it in a header")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "with --file: a header that the provider sends, as `\"Name: value\"`")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) try(cmd *cobra.Command, f *tryFlags, args []string) error {
	name := args[0]
	cfg, err := a.load(setting.NeedsOf[runner.Config]("processors", name))
	if err != nil {
		return err
	}
	processor, known := cfg.Processors[name]
	if !known {
		return fmt.Errorf("there is no processor %q: the config has [%s]", name, setting.Choices(name, slices.Sorted(maps.Keys(cfg.Processors))))
	}
	var events []schemas.Event
	if f.file == "" {
		f.name.EventID = strings.TrimSpace(args[1])
		events, err = a.storedEvent(cmd, cfg, f.name)
	} else {
		if f.name.Source == "" && len(processor.Engine.Sources) > 0 {
			f.name.Source = firstMatch(processor.Engine.Sources[0], cfg.Sources.Names())
		}
		events, err = a.eventsInFile(cmd, cfg, f)
	}
	if err != nil {
		return err
	}
	signer := func(source string) (*providers.Source, error) { return loadSigner(cfg.ForRoles().File, source) }
	trials := make([]runner.Trial, len(events))
	for i := range events {
		trials[i], err = cfg.Processors.Try(name, &events[i], signer)
		if err != nil {
			return err
		}
	}
	if f.asJSON {
		err = terminal.JSON(cmd.OutOrStdout(), trials)
	} else {
		printTrials(cmd.OutOrStdout(), trials)
	}
	if slices.ContainsFunc(trials, func(trial runner.Trial) bool { return trial.Error != "" }) {
		return fmt.Errorf("processor %s would fail on an event", name)
	}
	return err
}

// firstMatch returns the first of the names that a glob selects, or else the glob.
func firstMatch(glob string, names []string) string {
	for _, name := range names {
		if pattern.Selects([]string{glob}, name) {
			return name
		}
	}
	return glob
}

// eventsInFile reads a body as the ingress would, without a signature.
func (a *app) eventsInFile(cmd *cobra.Command, cfg *config.Config, f *tryFlags) ([]schemas.Event, error) {
	name, _, err := a.chooseSource(f.name.Source, nil)
	if err != nil {
		return nil, err
	}
	source, err := loadSigner(cfg.ForRoles().File, name)
	if err != nil {
		return nil, err
	}
	body, err := readInput(cmd, f.file)
	if err != nil {
		return nil, err
	}
	request := source.Sample(providers.Sample{Type: f.eventType, Body: body}, source.URL("http://localhost"))
	if err := providers.ReadHeaders(request, strings.Join(f.headers, "\n")); err != nil {
		return nil, fmt.Errorf("--header: %w", err)
	}
	events, _ := source.Events(nil, request, uuid.NewString(), time.Now())
	if len(events) == 0 {
		return nil, fmt.Errorf("source %s finds no event in %s", name, f.file)
	}
	for i := range events {
		if !strings.HasPrefix(events[i].Type, f.eventType) {
			return nil, errors.New("the file's body has its own type: change it there, and leave out --type")
		}
		events[i].Tenant = cmp.Or(f.name.Tenant, events[i].Tenant)
	}
	return events, nil
}

// storedEvent reads from ClickHouse and not from Kafka, so that what is redacted or erased does not show.
func (a *app) storedEvent(cmd *cobra.Command, cfg *config.Config, name analytics.Name) ([]schemas.Event, error) {
	var story analytics.Story
	read := a.withHistory(func(cmd *cobra.Command, history analytics.History, _ []string) (err error) {
		story, err = history.Story(cmd.Context(), name)
		return err
	})
	if err := read(cmd, nil); err != nil {
		return nil, err
	}
	if story.Content.Kept == "redacted" {
		fmt.Fprintln(cmd.ErrOrStderr(), "Some fields are redacted here. The processor gets their real values.")
	} else if story.Content.Kept != "whole" {
		return nil, errors.New("ClickHouse does not have this payload: give a body with --file")
	}
	first := story.Event
	source := cfg.Sources[first.Source]
	event := schemas.Event{
		DeliveryID: first.DeliveryID, ReceivedAt: first.ReceivedAt, Source: first.Source, FirstSource: source.FirstName(), Tenant: first.Tenant,
		ID: first.EventID, Type: first.EventType, ObjectKind: first.ObjectKind, ObjectID: first.ObjectID, Origin: schemas.Origin(first.Origin),
		Payload: []byte(story.Content.Payload),
	}
	// The window is part of the idempotency key. A source that the config lacks is tried without it.
	if describer, err := providers.NewDescriber(first.Source, source); err == nil {
		event.Window = describer.WindowOf(event.ID)
	}
	for line := range strings.Lines(story.Content.Headers) {
		header, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		event.Headers = append(event.Headers, schemas.Header{Name: header, Value: value})
	}
	return []schemas.Event{event}, nil
}

func printTrials(out io.Writer, trials []runner.Trial) {
	for i, trial := range trials {
		if i > 0 {
			fmt.Fprintln(out)
		}
		event := fmt.Sprintf("Event %s (%s from %s)", trial.EventID, trial.Type, trial.Source)
		switch {
		case trial.Error != "":
			fmt.Fprintln(out, terminal.Line(event+" would fail: "+trial.Error))
		case !trial.Selected:
			fmt.Fprintln(out, terminal.Line(event+" is not selected: "+trial.Reason+"."))
		case trial.Preview == "":
			fmt.Fprintln(out, terminal.Line(event+" is selected, and goes to your program's handler."))
		default:
			fmt.Fprintf(out, "%s\n\n%s\n", terminal.Line(event+" is selected."), terminal.Block(strings.TrimRight(trial.Preview, "\n")))
		}
	}
}
