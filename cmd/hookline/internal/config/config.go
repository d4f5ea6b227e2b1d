// Package config composes the components' Config structs into the one file that a user writes.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hookline/hookline/cmd/hookline/internal/demo"
	"github.com/hookline/hookline/ingress"
	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/internal/role"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/tracing/otlp"
	"github.com/hookline/hookline/operations/console"
	"github.com/hookline/hookline/processors/runner"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/providers/api"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/alerts"
	"github.com/hookline/hookline/sinks/clickhouse"
)

// Config is the whole file.
type Config struct {
	Kafka kafka.Config   `yaml:"kafka"`
	Admin console.Config `yaml:"admin"`
	Log   Log            `yaml:"log"`
	Demo  *demo.Config   `yaml:"demo"`

	Tracing otlp.Config `yaml:"tracing"`

	Ingress    ingress.Config    `yaml:"ingress"`
	Sources    providers.Section `yaml:"sources"`
	Processors runner.Section    `yaml:"processors"`
	ClickHouse clickhouse.Config `yaml:"clickhouse"`
	Alerts     alerts.Config     `yaml:"alerts"`

	// SourceNames has every name of each source, whichever parts of the file are used.
	SourceNames schemas.SourceNames

	file  *setting.File
	needs setting.Needs
}

// Load reads the file, and changes nothing else, so it can be called at any time. Every key in the
// file is checked, but ${NAME} is expanded and values are validated only in the log section and in
// what needs has. Elsewhere, a value that is written with ${NAME} is left unset.
func Load(path string, needs setting.Needs) (*Config, error) {
	file, err := setting.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist: run `hookline init` to write one, or name yours with --config", path)
	}
	if err != nil {
		return nil, err
	}
	return decode(file, slices.Concat(needs, setting.NeedsOf[Log]("log")))
}

func decode(file *setting.File, needs setting.Needs) (cfg *Config, err error) {
	cfg = &Config{file: file, needs: needs}
	if err := file.DecodeNeeded(cfg, needs); err != nil {
		return nil, err
	}
	cfg.SourceNames, err = providers.ReadSourceNames(file)
	if err != nil {
		return nil, err
	}
	if err := cfg.Processors.Check(file); err != nil {
		return nil, err
	}
	if err := cfg.ClickHouse.CheckSources(file.Keys("sources")); err != nil {
		return nil, file.Locate("clickhouse", err)
	}
	if err := cfg.ClickHouse.Tables.CheckSources(file.Keys("sources")); err != nil {
		return nil, file.Locate("clickhouse.tables", err)
	}
	if err := cfg.Alerts.CheckRoutes(file.Keys("sources"), file.Keys("processors")); err != nil {
		return nil, file.Locate("alerts", err)
	}
	return cfg, nil
}

// File is the file that the config was read from.
func (c *Config) File() *setting.File { return c.file }

// Traces reports whether the process has a role that makes spans, and so has read the tracing section.
func (c *Config) Traces() bool { return c.needs.Has("tracing", "endpoint") }

// Hash tells one version of the file from another.
func (c *Config) Hash() string { return c.file.Hash() }

// ForRoles returns the config in the form that a role reads.
func (c *Config) ForRoles() role.Config {
	return role.Config{Values: setting.ValuesOf(c), File: c.file, SourceNames: c.SourceNames}
}

// API opens a source's API client. It reads the source's API key, which [Load] never expands.
func (c *Config) API(source string) (*api.Client, error) { return api.Open(c.file, source, api.ToList) }

// ProcessorNames lists every processor, whether or not this process runs it.
func (c *Config) ProcessorNames() []string {
	return slices.Sorted(slices.Values(c.file.Keys("processors")))
}

// FirstSource is the name of the first source in the file, or "".
func (c *Config) FirstSource() string {
	sources := c.file.Keys("sources")
	if len(sources) == 0 {
		return ""
	}
	return sources[0]
}

// Locate adds the file's name and the line to the errors of a section's Validate method.
func (c *Config) Locate(section string, err error) error { return c.file.Locate(section, err) }

// Invalid is an error about a key, with the file's name and the line.
func (c *Config) Invalid(key, format string, args ...any) error {
	return c.file.Locate("", setting.Invalid(key, format, args...))
}
