package providers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Summary is one line about a preset.
type Summary struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// Proof says where the signature or token is.
	Proof string `json:"proof"`
	// Deadline and RetriesFor are the durations that hookline allows for. An estimate begins with "about".
	Deadline   string `json:"deadline"`
	RetriesFor string `json:"retries_for"`
	// Checked is sdk, vector or docs: what the signature's check was compared with.
	Checked string `json:"checked"`
	// File is the path of a preset of the user's own.
	File string `json:"file,omitempty"`
}

// goPresetFacts has, for the presets that are written in Go, what a file says about itself.
var goPresetFacts = map[string]struct{ title, checked string }{
	"adyen": {"Adyen", "vector"}, "github": {"GitHub", "vector"}, "gitlab": {"GitLab", "docs"}, "hubspot": {"HubSpot", "docs"},
	"linear": {"Linear", "docs"}, "meta": {"Meta", "docs"},
	"sendgrid": {"SendGrid events", "vector"}, "sendgrid_parse": {"SendGrid Inbound Parse", "docs"}, "shopify": {"Shopify", "docs"},
	"slack": {"Slack", "vector"}, "square": {"Square", "vector"}, "standard": {"Standard Webhooks and Svix", "vector"},
	"stripe": {"Stripe", "sdk"}, "twilio": {"Twilio", "sdk"}, "zoom": {"Zoom", "docs"},
}

// Of the presets that are written in Go, these have a figure that is hookline's and not the provider's.
var (
	estimatedDeadlines    = []string{"sendgrid", "sendgrid_parse", "stripe"}
	estimatedRetryWindows = []string{"linear", "twilio", "zoom"}
)

// Presets returns a source's config for each preset in order: hookline's own, and those beside a
// config file, which need not exist.
func Presets(configPath string) ([]Config, error) {
	names := Names()
	entries, _ := os.ReadDir(filepath.Dir(configPath)) // a folder that cannot be read has no presets
	for _, entry := range entries {
		if name, is := strings.CutSuffix(entry.Name(), PresetSuffix); is && validName.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	var all []Config
	for _, name := range slices.Compact(names) {
		cfg := Config{Provider: name}
		if err := cfg.ReadBeside(configPath); err != nil {
			return nil, err
		}
		all = append(all, cfg)
	}
	return all, nil
}

// Summary describes the source's preset.
func (c *Config) Summary() (Summary, error) {
	p, err := c.preset()
	if err != nil {
		return Summary{}, err
	}
	if p == &custom {
		return Summary{Name: c.Provider, Title: "Any sender", Proof: "as the source's auth says"}, nil
	}
	facts := goPresetFacts[c.Provider]
	s := Summary{
		Name: c.Provider, Title: facts.title, Checked: facts.checked, Proof: p.scheme.String(), File: c.ownPreset.name,
		Deadline: spellDuration(p.Deadline), RetriesFor: spellDuration(p.RetryWindow),
	}
	deadlinePublished := !slices.Contains(estimatedDeadlines, c.Provider)
	retryWindowPublished := !slices.Contains(estimatedRetryWindows, c.Provider)
	if p.file != nil {
		s.Title, s.Checked = p.file.Title, p.file.Checked
		deadlinePublished, retryWindowPublished = p.file.DeadlinePublished, p.file.RetryWindowPublished
	}
	if !deadlinePublished {
		s.Deadline = "about " + s.Deadline
	}
	if !retryWindowPublished {
		s.RetriesFor = "about " + s.RetriesFor
	}
	if p.RetryWindow == 0 {
		s.RetriesFor = "never"
	}
	return s, nil
}

// PresetFile returns the text of the source's preset, or nothing if that is written in Go.
func (c *Config) PresetFile() string {
	if c.ownPreset.name != "" {
		return c.ownPreset.text
	}
	text, _ := presetFiles.ReadFile("presets/" + c.Provider + ".yaml")
	return string(text)
}

// spellDuration uses the largest unit that divides d.
func spellDuration(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}} {
		if d%unit.size == 0 {
			return fmt.Sprint(int64(d/unit.size), unit.name)
		}
	}
	return d.String()
}
