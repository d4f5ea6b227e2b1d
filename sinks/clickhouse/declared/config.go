// Package declared turns events into the rows of the tables that clickhouse.tables declares. It does no I/O.
//
// This package is hookline's own: its API can change in any release.
package declared

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hookline/hookline/internal/pattern"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
	tables "github.com/hookline/hookline/schemas/clickhouse"
)

// What one row of a table stands for.
const (
	rowEvent  = "event"
	rowObject = "object"
)

// maxColumns bounds a batch's memory, which has a value for each column and event.
const maxColumns = 200

// Section is clickhouse.tables.
type Section map[string]Config

// Config declares one table. Its other keys replace those of its preset, and its columns are added to the preset's.
type Config struct {
	Preset  string                  `yaml:"preset"`
	Sources []string                `yaml:"sources"`
	Types   []string                `yaml:"types"`
	Row     string                  `yaml:"row"`
	Columns map[string]ColumnConfig `yaml:"columns"`
}

// ColumnConfig declares one column.
type ColumnConfig struct {
	Field string `yaml:"field"`
	Type  string `yaml:"type"`
}

var validName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)

const nameRule = "a name starts with a letter, and has up to 64 letters, digits and _"

// Validate implements the setting package's hook.
func (s *Section) Validate() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(*s)) {
		switch {
		case !validName.MatchString(name):
			errs = append(errs, setting.Invalid(name, nameRule))
		case tables.IsReserved(name):
			errs = append(errs, setting.Invalid(name, "hookline uses this name for a table of its own: choose another, such as my_%s", name))
		}
	}
	return errors.Join(errs...)
}

// CheckSources refuses a table of a source that does not exist, which would stay empty.
func (s Section) CheckSources(sources []string) error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		for _, source := range s[name].Sources {
			// A source that is written with ${NAME} is empty for a command that does not need it.
			if source != "" && !pattern.IsGlob(source) && !slices.Contains(sources, source) {
				return setting.Invalid(name+".sources", "there is no source %q: choose from [%s]", source, setting.Choices(source, sources))
			}
		}
	}
	return nil
}

// Validate implements the setting package's hook.
func (c *Config) Validate() error {
	if _, known := presets()[c.Preset]; c.Preset != "" && !known {
		return setting.Invalid("preset", "there is no such ready-made table: choose from %s", strings.Join(slices.Sorted(maps.Keys(presets())), ", "))
	}
	var errs []error
	whole := c.withPreset()
	if whole.Row != rowEvent && whole.Row != rowObject {
		errs = append(errs, setting.Invalid("row", "write event for a row for each event, or object for each object's latest state"))
	}
	if err := pattern.CheckSourceGlobs(c.Sources, pattern.InConfig); err != nil {
		errs = append(errs, setting.Invalid("sources", "%w", err))
	}
	if err := pattern.CheckTypes(c.Types, pattern.InConfig); err != nil {
		errs = append(errs, setting.Invalid("types", "%w", err))
	}
	if len(whole.Columns) == 0 || len(whole.Columns) > maxColumns {
		errs = append(errs, setting.Invalid("columns", `give from 1 to %d, as in status: {field: "json:data.status", type: String}`, maxColumns))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Columns)) {
		switch {
		case !validName.MatchString(name):
			errs = append(errs, setting.Invalid("columns."+name, nameRule))
		case slices.Contains(tables.BuiltInColumns(whole.Row == rowObject), name):
			errs = append(errs, setting.Invalid("columns."+name, "the table has a column of this name already: choose another, such as payload_%s", name))
		}
	}
	return errors.Join(errs...)
}

// Validate implements the setting package's hook.
func (c *ColumnConfig) Validate() error {
	var errs []error
	if err := new(providers.Fields).Add(c.Field); err != nil {
		errs = append(errs, setting.Invalid("field", "%w", err))
	}
	if _, err := parseType(c.Type); err != nil {
		errs = append(errs, setting.Invalid("type", "%w", err))
	}
	return errors.Join(errs...)
}
