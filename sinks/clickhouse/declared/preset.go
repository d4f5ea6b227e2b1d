package declared

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed presets.yaml
var presetsFile []byte

// presets has the ready-made tables. The name of each is its provider's, a dot and its own.
var presets = sync.OnceValue(func() (all Section) {
	if err := yaml.Unmarshal(presetsFile, &all); err != nil {
		panic(fmt.Errorf("read the ready-made tables: %w", err)) // the file is compiled in, and the tests read it
	}
	return all
})

// withPreset fills in what the table leaves to its preset.
func (c *Config) withPreset() Config {
	preset := presets()[c.Preset]
	whole := Config{Preset: c.Preset, Sources: c.Sources, Types: c.Types, Row: cmp.Or(c.Row, preset.Row), Columns: map[string]ColumnConfig{}}
	if len(whole.Types) == 0 {
		whole.Types = preset.Types
	}
	maps.Copy(whole.Columns, preset.Columns)
	maps.Copy(whole.Columns, c.Columns)
	return whole
}

// provider is the one that the table's preset is for, if it has a preset.
func (c *Config) provider() string {
	provider, _, _ := strings.Cut(c.Preset, ".")
	return provider
}
