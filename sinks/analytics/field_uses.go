package analytics

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hookline/hookline/internal/pattern"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/clickhouse/declared"
	"github.com/hookline/hookline/sinks/clickhouse/shapes"
)

// FieldUses knows which declared tables, templates and filters of a config read which fields. The zero value knows of none.
type FieldUses struct {
	tables      []*declared.Table
	expressions []expressionUse
	sourceNames schemas.SourceNames
}

// expressionUse is a template or a filter.
type expressionUse struct {
	key            string
	sources, types []string
	paths          [][]string
}

// ReadFieldUses needs no secret.
func ReadFieldUses(file *setting.File) (FieldUses, error) {
	var tables declared.Section
	var sources providers.Section
	names, err := providers.ReadSourceNames(file)
	err = errors.Join(err, file.Decode("clickhouse.tables", &tables))
	if err == nil && len(tables) > 0 {
		err = file.DecodeUsed("sources", &sources, func(path []string) bool { return len(path) >= 3 && slices.Contains(describingKeys, path[2]) })
	}
	if err != nil {
		return FieldUses{}, err
	}
	uses := FieldUses{sourceNames: names}
	uses.tables, err = tables.Bind(sources, names)
	for _, name := range file.Keys("processors") {
		processor := "processors." + name
		var selected expressionUse
		err = errors.Join(err, file.Decode(processor+".sources", &selected.sources), file.Decode(processor+".types", &selected.types))
		texts := file.Written(processor)
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			selected.key, selected.paths = key, payloadPaths(texts[key])
			if len(selected.paths) > 0 {
				uses.expressions = append(uses.expressions, selected)
			}
		}
	}
	return uses, err
}

// describingKeys are those of a source that a declared table is bound to.
var describingKeys = strings.Fields("provider items id id_window type tenant object object_kind version ranks facet stage cases")

const stepPattern = `\s*(?:\.\??\s*(\w+)|\[\??\s*(?:"([^"]*)"|'([^']*)'|(\d+))\s*\])`

var (
	payloadStep = regexp.MustCompile(stepPattern)
	payloadPath = regexp.MustCompile(`\bevent\.payload\b(?:` + stepPattern + `)*\(?`)
)

// payloadPaths finds the fields that an expression names. A path ends where a function or a computed key takes over.
func payloadPaths(text string) (paths [][]string) {
	for _, reference := range payloadPath.FindAllString(text, -1) {
		path := []string{}
		for _, step := range payloadStep.FindAllStringSubmatch(strings.TrimPrefix(reference, "event.payload"), -1) {
			path = append(path, strings.Join(step[1:], ""))
		}
		if strings.HasSuffix(reference, "(") && len(path) > 0 {
			path = path[:len(path)-1]
		}
		paths = append(paths, path)
	}
	return paths
}

// Of returns the config's keys that read a field of a source's events of any of some types, a part of the field, or a value that holds it.
func (u FieldUses) Of(source string, eventTypes []string, field string) []string {
	keys, path := []string{}, strings.Split(field, ".")
	overlaps := func(read []string) bool {
		shared := min(len(read), len(path))
		return slices.EqualFunc(read[:shared], path[:shared], func(step, key string) bool { return step == key || key == shapes.AnyKey })
	}
	for _, eventType := range eventTypes {
		for _, table := range u.tables {
			for _, column := range table.ColumnsUsing(source, eventType, path) {
				keys = append(keys, "clickhouse.tables."+table.Name+".columns."+column)
			}
		}
		for _, use := range u.expressions {
			takesSource := slices.ContainsFunc(u.sourceNames.All(source), func(name string) bool { return pattern.Selects(use.sources, name) })
			if takesSource && pattern.Selects(use.types, eventType) && slices.ContainsFunc(use.paths, overlaps) {
				keys = append(keys, use.key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
