// Package alerts watches rates in ClickHouse and state in Kafka, and tells people once when a fault
// begins and once when it ends.
//
// This package is hookline's own: its API can change in any release.
package alerts

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/setting"
)

// Config is the alerts section.
type Config struct {
	Every  time.Duration `yaml:"every"`
	Notify []Route       `yaml:"notify"`
	// ConsoleURL is where people open the console. With it, each notice has a link.
	ConsoleURL string `yaml:"console_url"`
	// Rules changes the defaults of built-in rules, by name.
	Rules  map[string]Tuning `yaml:"rules"`
	Custom map[string]Custom `yaml:"custom"`
}

// Defaults implements the setting package's hook.
func (c *Config) Defaults() { c.Every = 30 * time.Second }

var ruleName = regexp.MustCompile(`^[a-zA-Z][\w-]{0,63}$`)

var consoleAddress = regexp.MustCompile(`^https?://[^\s/?#@<>|]+(/[^\s?#<>|]*)?$`)

// Validate implements the setting package's hook.
func (c *Config) Validate() error {
	var errs []error
	if c.Every < 100*time.Millisecond || c.Every > time.Hour {
		errs = append(errs, setting.Invalid("every", "must be from 100ms to 1h"))
	}
	if c.ConsoleURL != "" && !consoleAddress.MatchString(c.ConsoleURL) {
		errs = append(errs, setting.Invalid("console_url", "write the address at which people open the console, such as https://hookline.example.com, with no login, ? or #"))
	}
	var names []string
	for _, r := range builtIn {
		names = append(names, r.name)
		errs = append(errs, c.Rules[r.name].fits(r))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Rules)) {
		if !slices.Contains(names, name) {
			errs = append(errs, setting.Invalid("rules."+name, "there is no such rule: choose from %s, or write your own under custom", strings.Join(names, ", ")))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Custom)) {
		if slices.Contains(names, name) || !ruleName.MatchString(name) {
			errs = append(errs, setting.Invalid("custom."+name, "choose a name that no built-in rule has, of letters, digits, dashes and underscores"))
		}
		names = append(names, name)
	}
	return errors.Join(append(errs, c.checkRoutes("rules", names, func(r Route) []string { return r.Rules }))...)
}

// CheckRoutes refuses a route that names a source or processor which does not exist: nobody would be told.
func (c *Config) CheckRoutes(sources, processors []string) error {
	return errors.Join(
		c.checkRoutes("sources", sources, func(r Route) []string { return r.Sources }),
		c.checkRoutes("processors", processors, func(r Route) []string { return r.Processors }))
}

func (c *Config) checkRoutes(key string, known []string, named func(Route) []string) error {
	for i, route := range c.Notify {
		for _, name := range named(route) {
			if !slices.Contains(known, name) {
				return setting.Invalid("notify."+strconv.Itoa(i)+"."+key, "%q does not exist: choose from %s", name, setting.Choices(name, known))
			}
		}
	}
	return nil
}

// Severity is how urgent an alert is.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	Warning  Severity = "warning"
)

// UnmarshalText reads a severity.
func (s *Severity) UnmarshalText(text []byte) error {
	*s = Severity(strings.ToLower(string(text)))
	if *s != Critical && *s != Warning {
		return errors.New("write critical or warning")
	}
	return nil
}

// Rate is a share of a whole, written as 2% or 0.02.
type Rate float64

// UnmarshalText reads a rate.
func (r *Rate) UnmarshalText(text []byte) error {
	number, percent := strings.CutSuffix(string(text), "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		share /= 100
	}
	*r = Rate(share)
	if err == nil && share > 0 && share < 1 {
		return nil
	}
	return errors.New("write a share above 0% and below 100%, such as 2% or 0.02")
}

func (r Rate) String() string { return strconv.FormatFloat(float64(r)*100, 'g', 3, 64) + "%" }

// Tuning is a rule's settings. A rule takes the first three, and those of the rest that it has a default for.
type Tuning struct {
	Enabled  *bool    `yaml:"enabled"`
	Severity Severity `yaml:"severity"`
	// For is how long the condition must hold before the alert fires.
	For *time.Duration `yaml:"for"`

	Window      time.Duration `yaml:"window"`
	Rate        Rate          `yaml:"rate"`
	TypeRate    Rate          `yaml:"type_rate"`
	Factor      float64       `yaml:"factor"`
	Age         time.Duration `yaml:"age"`
	MinLatency  time.Duration `yaml:"min_latency"`
	MinVolume   int           `yaml:"min_volume"`
	MinFailures int           `yaml:"min_failures"`
}

// commonKeys counts the fields of Tuning that every rule takes.
const commonKeys = 3

// Validate implements the setting package's hook.
func (t *Tuning) Validate() error {
	switch {
	case t.Window != 0 && (t.Window < time.Minute || t.Window > 24*time.Hour):
		return setting.Invalid("window", "must be from 1m to 1d")
	case t.Factor != 0 && t.Factor <= 1:
		return setting.Invalid("factor", "must be above 1")
	case t.MinVolume < 0 || t.MinFailures < 0:
		return setting.Invalid("", "a minimum must be at least 1")
	}
	return nil
}

// fits refuses a key that the rule would ignore.
func (t Tuning) fits(r rule) error {
	given, defaults := reflect.ValueOf(t), reflect.ValueOf(r.Tuning)
	var takes []string
	ignored := ""
	for i := range given.NumField() {
		if key := given.Type().Field(i).Tag.Get("yaml"); i < commonKeys || !defaults.Field(i).IsZero() {
			takes = append(takes, key)
		} else if !given.Field(i).IsZero() {
			ignored = key
		}
	}
	if ignored != "" {
		return setting.Invalid("rules."+r.name+"."+ignored, "this rule takes only %s", strings.Join(takes, ", "))
	}
	return nil
}

// over fills what t leaves out from defaults.
func (t Tuning) over(defaults Tuning) Tuning {
	return Tuning{
		Enabled: cmp.Or(t.Enabled, new(true)), Severity: cmp.Or(t.Severity, defaults.Severity, Critical), For: cmp.Or(t.For, defaults.For, new(time.Duration)),
		Window: cmp.Or(t.Window, defaults.Window), Rate: cmp.Or(t.Rate, defaults.Rate), TypeRate: cmp.Or(t.TypeRate, defaults.TypeRate),
		Factor: cmp.Or(t.Factor, defaults.Factor), Age: cmp.Or(t.Age, defaults.Age), MinLatency: cmp.Or(t.MinLatency, defaults.MinLatency),
		MinVolume: cmp.Or(t.MinVolume, defaults.MinVolume), MinFailures: cmp.Or(t.MinFailures, defaults.MinFailures),
	}
}

// Custom is a user's own rule. Each row of its query is an alert.
type Custom struct {
	SQL      string        `yaml:"sql"`
	Summary  string        `yaml:"summary"`
	Severity Severity      `yaml:"severity"`
	For      time.Duration `yaml:"for"`
}

// Validate implements the setting package's hook.
func (c *Custom) Validate() error {
	if strings.TrimSpace(c.SQL) == "" {
		return setting.Invalid("sql", "missing: write a query that gives one row for each problem")
	}
	return nil
}
