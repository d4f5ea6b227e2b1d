package commands

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/cmd/hookline/internal/config"
	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/loadtest/capture"
	"github.com/hookline/hookline/loadtest/topic"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/sinks/clickhouse"
)

func periodFlags(cmd *cobra.Command, since, until *time.Time) {
	cmd.Flags().Var((*terminal.Moment)(since), "since", "start at this time: "+timeForms+" (default: the earliest that is kept)")
	cmd.Flags().Var((*terminal.Moment)(until), "until", "end at this time (default: now)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !until.IsZero() && !since.Before(*until) {
			return errors.New("--since must be before --until")
		}
		return nil
	}
}

// save writes a new file that only its owner can read, or to standard output for "-". It leaves no part of one.
func save(cmd *cobra.Command, path string, write func(io.Writer) error) error {
	if path == "-" {
		return write(cmd.OutOrStdout())
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists: remove it, or choose another name", path)
	} else if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (a *app) captureCommand() *cobra.Command {
	var c capture.Capture
	var sources, fields []string
	cmd := &cobra.Command{
		Use:     "capture FILE",
		Short:   "Save a time range of the events topic, scrubbed of free text, as JSON Lines",
		Example: "  hookline loadtest capture friday.jsonl --since '2026-11-27 09:00' --until '2026-11-27 10:00'",
		Args:    oneArgument("one file to write, or - for standard output"),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, cluster, err := a.connect(cmd, setting.NeedsOf[captureConfig]())
			if err != nil {
				return err
			}
			defer cluster.Close()
			c.Sources, err = redactions(cfg, sources, fields)
			if err != nil {
				return err
			}
			c.SourceNames = cfg.SourceNames
			c.Erased, err = new(erasure.Log).Read(cmd.Context(), cluster)
			if err != nil {
				return err
			}
			events := topic.Open(cluster)
			defer events.Close()
			return save(cmd, args[0], func(out io.Writer) error {
				saved, others, err := c.Write(cmd.Context(), events, out)
				if err != nil {
					return err
				}
				if others > 0 && len(sources) == 0 {
					fmt.Fprintf(cmd.ErrOrStderr(), "Left out %s of sources that have payload: false, or that are not in %s and so may have unknown secret fields.\n", count(others, "event"), a.configPath)
				}
				if saved == 0 {
					return errors.New("the topic holds no such event: widen --since and --until or, for a time that it no longer keeps, use `hookline loadtest shape`")
				}
				fmt.Fprintf(cmd.ErrOrStderr(), "Saved %s.\n", count(saved, "event"))
				return nil
			})
		},
	}
	periodFlags(cmd, &c.Since, &c.Until)
	cmd.Flags().StringSliceVar(&sources, "source", nil, "only the source of this `name` (repeat for more)")
	cmd.Flags().BoolVar(&c.KeepText, "keep-text", false, "do not scrub free text; known secrets are still redacted")
	cmd.Flags().StringSliceVar(&fields, "redact", nil, "also redact this `field`, such as customer.id")
	return cmd
}

// captureConfig is what decides the fields that a capture redacts.
type captureConfig struct {
	Sources    providers.Section `yaml:"sources" only:"provider"`
	ClickHouse clickhouse.Config `yaml:"clickhouse" only:"sources"`
}

// redactions returns the fields to redact for each chosen source: its provider's secret fields, those
// that the config keeps out of ClickHouse, and those in more. It leaves out a source whose payloads are not kept.
func redactions(cfg *config.Config, chosen, more []string) (map[string]redact.Fields, error) {
	known, err := cfg.Sources.Known()
	if err != nil {
		return nil, err
	}
	withheld := func(name string) bool {
		privacy, configured := cfg.ClickHouse.Sources[name]
		return configured && !privacy.Payload
	}
	if i := slices.IndexFunc(chosen, withheld); i >= 0 {
		return nil, fmt.Errorf("--source: clickhouse.sources.%s has payload: false, so its events cannot be saved: use `hookline loadtest shape`", chosen[i])
	}
	if len(chosen) == 0 {
		chosen = slices.DeleteFunc(cfg.Sources.Names(), withheld)
	}
	all := map[string]redact.Fields{}
	for _, name := range chosen {
		source, exists := known[name]
		if !exists {
			return nil, fmt.Errorf("--source: there is no source %q: choose from %s", name, setting.Choices(name, cfg.Sources.Names()))
		}
		all[name], err = redact.Compile(slices.Concat(source.SecretFields, cfg.ClickHouse.Sources[name].Redact, more)...)
		if err != nil {
			return nil, fmt.Errorf("--redact: %w", err)
		}
	}
	return all, nil
}

func (a *app) shapeCommand() *cobra.Command {
	var shape capture.Shape
	cmd := &cobra.Command{
		Use:   "shape FILE",
		Short: "Write a scenario that imitates past traffic, from the rollups in ClickHouse",
		Example: "  hookline loadtest shape peak.yaml --source billing --since 2025-11-28 --until 2025-11-29\n" +
			"  hookline loadtest run peak.yaml --source billing --duration 20m",
		Args: oneArgument("one file to write, or - for standard output"),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := a.load()
			if err != nil {
				return err
			}
			db, err := a.openClickHouse()
			if err != nil {
				return err
			}
			defer db.Close()
			if err := db.Check(cmd.Context()); err != nil {
				return err
			}
			shape.Source, shape.Until = cmp.Or(shape.Source, cfg.FirstSource()), cmp.Or(shape.Until, time.Now().Add(time.Second))
			return save(cmd, args[0], func(out io.Writer) error { return shape.Write(cmd.Context(), db, out) })
		},
	}
	periodFlags(cmd, &shape.Since, &shape.Until)
	cmd.Flags().StringVar(&shape.Source, "source", "", "the source's `name` (default: the first in the config)")
	return cmd
}
