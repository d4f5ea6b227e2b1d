package commands

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/loadtest/capture"
	"github.com/hookline/hookline/loadtest/scenario"
	"github.com/hookline/hookline/loadtest/traffic"
)

func (a *app) loadtestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "loadtest", Short: "Send bursts of signed traffic, and check what became of each event",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.loadRunCommand(), scenariosCommand(), a.captureCommand(), a.shapeCommand(), a.loadReplayCommand())
	return cmd
}

func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name %s: see `%s --help`", what, cmd.CommandPath())
		}
		return nil
	}
}

func (a *app) loadRunCommand() *cobra.Command {
	l := &loadRun{app: a}
	var rate float64
	var length time.Duration
	var given scenario.Scenario
	cmd := &cobra.Command{
		Use:   "run SCENARIO",
		Short: "Send the traffic of a scenario file, or of a built-in scenario: " + strings.Join(scenario.Names(), ", "),
		Example: "  hookline loadtest run steady --source billing --rate 2000 --duration 1m\n" +
			"  hookline loadtest run promotion --audit --processor app --html report.html",
		Args: oneArgument("one scenario, such as steady"),
		RunE: func(cmd *cobra.Command, args []string) error {
			changed := cmd.Flags().Changed
			if changed("rate") && (math.IsNaN(rate) || rate <= 0 || rate > scenario.MaxRate) {
				return fmt.Errorf("--rate: write requests a second, above 0 and up to %d", scenario.MaxRate)
			}
			if changed("duration") && length < time.Millisecond {
				return errors.New("--duration: write a time such as 30s")
			}
			s, err := scenario.Load(args[0])
			if err != nil {
				return err
			}
			s.Scale(rate, length)
			override(cmd, "seed", &s.Seed, given.Seed)
			override(cmd, "bodies", &s.Bodies, given.Bodies)
			override(cmd, "duplicates", &s.Duplicates, given.Duplicates)
			override(cmd, "reordered", &s.Reordered, given.Reordered)
			override(cmd, "forged", &s.Forged, given.Forged)
			if err := s.Validate(); err != nil {
				return err
			}
			endpoint, err := l.endpoint(cmd, l.source)
			if err != nil {
				return err
			}
			plan, err := s.Plan(endpoint, l.run)
			if err != nil {
				return err
			}
			return l.send(cmd, args[0], s, plan)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&l.source, "source", "", "the `source` whose bodies and secret to use (default: the first in the config); a public-key scheme needs its test_key")
	flags.Float64Var(&rate, "rate", 0, "the peak rate, in requests per second; the scenario's other rates are scaled to match")
	flags.DurationVar(&length, "duration", 0, "the length of the whole run; the scenario's phases are scaled to match")
	flags.Int64Var(&given.Seed, "seed", 0, "the random seed; the same seed gives the same traffic (default: the scenario's)")
	flags.StringVar(&given.Bodies, "bodies", "", "a `folder` of real JSON bodies, to send in place of made-up ones")
	flags.Var(&given.Duplicates, "duplicates", "the share of requests that repeat an earlier one")
	flags.Var(&given.Reordered, "reordered", "the share of events that are older than an event already sent")
	flags.Var(&given.Forged, "forged", "the share of requests that have a bad signature")
	l.flags(cmd)
	return cmd
}

// override puts a flag's value in place of the scenario's, if the flag was given.
func override[T any](cmd *cobra.Command, flag string, target *T, value T) {
	if cmd.Flags().Changed(flag) {
		*target = value
	}
}

func scenariosCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "scenarios [NAME]",
		Short:   "List the built-in scenarios, or print one to start your own from",
		Example: "  hookline loadtest scenarios promotion > launch.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				text, err := scenario.Text(args[0])
				if err == nil {
					_, err = fmt.Fprintf(cmd.OutOrStdout(), "format: %d\n%s", scenario.Format, text)
				}
				return err
			}
			type listed struct {
				Name        string  `json:"name"`
				Peak        float64 `json:"peak"`
				Seconds     float64 `json:"seconds"`
				Description string  `json:"description"`
			}
			var all []listed
			for _, name := range scenario.Names() {
				s, err := scenario.Load(name)
				if err != nil {
					return err
				}
				all = append(all, listed{name, s.Peak(), s.Length().Seconds(), s.Description})
			}
			if asJSON {
				return terminal.JSON(cmd.OutOrStdout(), all)
			}
			table := terminal.NewTable(cmd.OutOrStdout(), "NAME", "PEAK", "LENGTH", "TRAFFIC")
			for _, s := range all {
				table.Row(s.Name, fmt.Sprint(s.Peak, "/s"), fmt.Sprint(s.Seconds, "s"), s.Description)
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}

func (a *app) loadReplayCommand() *cobra.Command {
	l := &loadRun{app: a}
	var replay capture.Replay
	cmd := &cobra.Command{
		Use:     "replay FILE",
		Short:   "Send a capture again, with new signatures and new IDs",
		Example: "  hookline loadtest replay friday.jsonl --speed 10 --volume 3 --audit",
		Args:    oneArgument("one capture file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if math.IsNaN(replay.Speed) || replay.Speed < 0.001 || replay.Volume < 1 || replay.Volume > 100_000 {
				return errors.New("--speed must be at least 0.001, and --volume from 1 to 100000")
			}
			replay.Path, replay.Run = args[0], l.run
			replay.Endpoint = func(source string) (*traffic.Endpoint, error) {
				if l.source != "" {
					source = l.source
				} else if l.url != "" && len(l.endpoints) > 0 {
					return nil, errors.New("the capture has several sources, and --url is one address: capture one with --source")
				}
				return l.endpoint(cmd, source)
			}
			plan, err := replay.Plan(cmd.Context())
			if err != nil {
				return err
			}
			var plain scenario.Scenario
			plain.Defaults()
			return l.send(cmd, args[0], &plain, plan)
		},
	}
	cmd.Flags().StringVar(&l.source, "source", "", "send every event as the source of this `name` (default: the one that it was captured from)")
	cmd.Flags().Float64Var(&replay.Speed, "speed", 1, "how many times faster than the original")
	cmd.Flags().IntVar(&replay.Volume, "volume", 1, "how many copies of the traffic to send at once, each with its own IDs")
	l.flags(cmd)
	return cmd
}
