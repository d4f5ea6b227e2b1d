package declared

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hookline/hookline/internal/pattern"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
	tables "github.com/hookline/hookline/schemas/clickhouse"
)

// Table is one declared table.
type Table struct {
	Name string
	// Objects is set for row: object.
	Objects bool
	Types   []string
	Columns []Column

	cfg Config
	// sources has those that the table takes, by each name that they have had.
	sources map[string]source
}

type source struct {
	first, current string
	describer      providers.Describer
}

// Column is one of a table's typed columns.
type Column struct {
	Name, Field string
	kind        columnType
}

// Tables returns the tables of a valid section, by name. They take no events: see [Section.Bind].
func (s Section) Tables() []*Table {
	var all []*Table
	for _, name := range slices.Sorted(maps.Keys(s)) {
		cfg := s[name]
		cfg = cfg.withPreset()
		table := &Table{Name: name, Objects: cfg.Row == rowObject, Types: cfg.Types, cfg: cfg, sources: map[string]source{}}
		for _, column := range slices.Sorted(maps.Keys(cfg.Columns)) {
			kind, _ := parseType(cfg.Columns[column].Type) // Validate has checked it
			table.Columns = append(table.Columns, Column{Name: column, Field: cfg.Columns[column].Field, kind: kind})
		}
		all = append(all, table)
	}
	return all
}

// Bind returns the tables, each with the sources that it takes.
func (s Section) Bind(sources providers.Section, names schemas.SourceNames) ([]*Table, error) {
	all := s.Tables()
	for _, table := range all {
		for name, cfg := range sources {
			if !table.cfg.takesSource(name, cfg.Provider) {
				continue
			}
			describer, err := providers.NewDescriber(name, cfg)
			if err != nil {
				return nil, setting.Under("sources."+name, err)
			}
			for _, one := range names.All(name) {
				table.sources[one] = source{first: names.First(name), current: name, describer: describer}
			}
		}
		if len(table.sources) == 0 && len(table.cfg.Sources) == 0 && table.cfg.Preset != "" {
			return nil, setting.Invalid("clickhouse.tables."+table.Name, "no source has provider: %s: add one, or name the table's sources", table.cfg.provider())
		}
	}
	return all, nil
}

func (c *Config) takesSource(name, provider string) bool {
	if len(c.Sources) == 0 && c.Preset != "" {
		return provider == c.provider()
	}
	return pattern.Selects(c.Sources, name)
}

// SourceNames lists every name under which the table's events can be stored.
func (t *Table) SourceNames() []string { return slices.Sorted(maps.Keys(t.sources)) }

// FirstName is the first name of one of the table's sources.
func (t *Table) FirstName(source string) string { return t.sources[source].first }

// Takes reports whether the table has rows for a source's events of a type.
func (t *Table) Takes(source, eventType string) bool {
	_, taken := t.sources[source]
	return taken && pattern.Selects(t.Types, eventType)
}

// ColumnsUsing names the columns that read a JSON field of a source's events of a type, a part of that field, or a
// value that holds it. In the field's path, * stands for any item of an array, or any key.
func (t *Table) ColumnsUsing(source, eventType string, path []string) []string {
	if !t.Takes(source, eventType) {
		return nil
	}
	var names []string
	for _, column := range t.Columns {
		var fields providers.Fields
		if fields.Add(column.Field) == nil && fields.Uses(0, path) {
			names = append(names, column.Name)
		}
	}
	return names
}

// Storage names the table that holds the rows, of which t's own name is a view.
func (t *Table) Storage() string { return tables.StorageName(t.Name, t.Objects) }

var notInName = regexp.MustCompile(`\W+`)

// StoredName has the type in it. A change of type is then a new column, which loses no value, and sinks with
// either config can write at the same time.
func (c Column) StoredName() string {
	return c.Name + "__" + strings.TrimSuffix(notInName.ReplaceAllString(c.kind.name, "_"), "_")
}

// HasValue is the SQL condition that a stored row has something in the column.
func (c Column) HasValue() string {
	if c.kind.isArray() {
		return "notEmpty(" + c.StoredName() + ")"
	}
	return c.StoredName() + " IS NOT NULL"
}

// Text is the SQL that gives a stored row's value as text.
func (c Column) Text() string {
	if c.kind.isArray() {
		return "toJSONString(" + c.StoredName() + ")"
	}
	return "ifNull(toString(" + c.StoredName() + "), '')"
}

// Clear is the SQL assignment that removes a stored row's value.
func (c Column) Clear() string {
	if c.kind.isArray() {
		return c.StoredName() + " = []"
	}
	return c.StoredName() + " = NULL"
}

// Comment is how ClickHouse remembers the column's declaration. See [ParseColumn].
func (c Column) Comment() string { return c.kind.name + " from " + c.Field }

// ParseColumn reads a stored column's declaration, and reports whether it has one.
func ParseColumn(storedName, comment string) (Column, bool) {
	typeName, field, _ := strings.Cut(comment, " from ")
	kind, err := parseType(typeName)
	if err != nil || new(providers.Fields).Add(field) != nil {
		return Column{}, false
	}
	column := Column{Name: storedName[:max(strings.LastIndex(storedName, "__"), 0)], Field: field, kind: kind}
	return column, column.StoredName() == storedName
}

// Schema describes the table in ClickHouse, where it also has the columns of earlier configs, oldest first.
func (t *Table) Schema(layout tables.Layout, retired []Column) tables.Declared {
	schema := tables.Declared{Layout: layout, Name: t.Name, Objects: t.Objects}
	shown := slices.Clone(t.Columns)
	for _, old := range slices.Backward(retired) {
		if !slices.ContainsFunc(shown, func(c Column) bool { return c.Name == old.Name }) {
			shown = append(shown, old)
		}
	}
	for i, column := range shown {
		one := tables.DeclaredColumn{
			Name: column.Name, Stored: column.StoredName(), Type: column.kind.sql, DecimalLimit: column.kind.decimalLimit,
			Comment: column.Comment(), Retired: i >= len(t.Columns),
		}
		for _, old := range slices.Backward(retired) {
			isRetyped := old.Name == column.Name && old.Field == column.Field && old.StoredName() != one.Stored
			if isRetyped && !old.kind.isArray() && !column.kind.isArray() && column.kind.name != "JSON" {
				one.Earlier = append(one.Earlier, old.StoredName())
			}
		}
		schema.Columns = append(schema.Columns, one)
	}
	return schema
}

// selection changes whenever the table may take events that it did not take before. A source can come
// to be taken with no change to the table: by a new name, a new provider, or its return to the config.
func (t *Table) selection() string {
	current := map[string]bool{}
	for _, one := range t.sources {
		current[one.current] = true
	}
	return fmt.Sprintf("%q %q", slices.Sorted(maps.Keys(current)), t.Types)
}
