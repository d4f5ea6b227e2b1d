// Package spec is what the config says of a processor whatever its handler: which events it selects,
// where it starts, and how it retries. Operators' tools and the engine share it.
//
// This package is hookline's own: its API can change in any release.
package spec

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/setting"
)

// Config is what every processor has, whatever its handler.
type Config struct {
	// Sources, Types and Filter select events. Each takes all when it is empty. The first two are globs.
	Sources []string `yaml:"sources"`
	Types   []string `yaml:"types"`
	Filter  string   `yaml:"filter"`
	// Start is where a new processor begins.
	Start   Start   `yaml:"start"`
	OnStale OnStale `yaml:"on_stale"`
	// Refetch is "always" to fetch the object for every event, and not only where that is needed.
	Refetch string `yaml:"refetch"`
	// Settle holds each event this long, so that an earlier version that arrives later goes first.
	Settle time.Duration `yaml:"settle"`
	// Concurrency and Rate are totals for all replicas.
	Concurrency int  `yaml:"concurrency"`
	Rate        Rate `yaml:"rate"`
	// PerTenant limits the calls of each tenant.
	PerTenant TenantLimit `yaml:"per_tenant"`
	Retry     Retry       `yaml:"retry"`
	// DedupWindow is how long IDs and versions are kept.
	DedupWindow time.Duration `yaml:"dedup_window"`
	// MaxWaiting caps the bytes of events that are read and not finished.
	MaxWaiting setting.Size `yaml:"max_waiting"`
}

// TenantLimit is a total for all replicas. A zero field sets no limit.
type TenantLimit struct {
	Concurrency int  `yaml:"concurrency"`
	Rate        Rate `yaml:"rate"`
}

// Validate implements the setting package's hook.
func (l *TenantLimit) Validate() error {
	if l.Concurrency < 0 {
		return setting.Invalid("concurrency", "must be at least 1, or left out for no limit")
	}
	return nil
}

// OnStale says what to do with an event that is older than one already handed over.
type OnStale string

// The choices for a stale event.
const (
	Skip    OnStale = "skip"
	Deliver OnStale = "deliver"
	Refetch OnStale = "refetch"
)

// RefetchAlways is the value of [Config.Refetch] that fetches for every event.
const RefetchAlways = "always"

// Defaults implements the setting package's hook.
func (c *Config) Defaults() {
	c.Concurrency = 16
	c.Retry = Retry{Attempts: 8, Initial: 5 * time.Second, Max: 30 * time.Minute, OutageGrace: 72 * time.Hour} // as long as Stripe retries
	c.DedupWindow = 35 * 24 * time.Hour                                                                        // Stripe can resend for 30 days
	c.MaxWaiting = 4 << 30
}

// Validate implements the setting package's hook.
func (c *Config) Validate() error {
	var errs []error
	if c.OnStale != Skip && c.OnStale != Deliver && c.OnStale != Refetch {
		errs = append(errs, setting.Invalid("on_stale", "say what to do with an event that is older than one already handled for its object: "+
			`"skip" if the handler mirrors the object's state, which an old event would overwrite; `+
			`"deliver" if it acts on each event, as a welcome mail does on a late "created"; `+
			`"refetch" to give it the object as the provider's API has it now`))
	}
	if c.Refetch != "" && (c.Refetch != RefetchAlways || c.OnStale != Refetch) {
		errs = append(errs, setting.Invalid("refetch", `can only be "always", with on_stale: refetch. Leave it out to fetch for stale, tied, thin and unversioned events`))
	}
	if c.Concurrency < 1 {
		errs = append(errs, setting.Invalid("concurrency", "must be at least 1"))
	}
	if c.DedupWindow < time.Second {
		errs = append(errs, setting.Invalid("dedup_window", "must be at least 1s, and should outlast the provider's retries"))
	}
	if c.MaxWaiting < 1<<20 {
		errs = append(errs, setting.Invalid("max_waiting", "must be at least 1MiB"))
	}
	_, err := NewSelector(*c)
	return errors.Join(append(errs, err)...)
}

// Retry is the schedule for an event that fails.
type Retry struct {
	// Attempts counts the first call too.
	Attempts int `yaml:"attempts"`
	// The wait doubles from Initial to Max.
	Initial time.Duration `yaml:"initial"`
	Max     time.Duration `yaml:"max"`
	// OutageGrace is how long an event's failures spend no attempts while nothing on its route succeeds.
	OutageGrace time.Duration `yaml:"outage_grace"`
}

// Validate implements the setting package's hook.
func (r *Retry) Validate() error {
	switch {
	case r.Attempts < 1:
		return setting.Invalid("attempts", "must be at least 1: it counts the first call")
	case r.Initial < time.Millisecond:
		return setting.Invalid("initial", "must be at least 1ms")
	case r.Max < time.Millisecond || r.Max > 365*24*time.Hour:
		return setting.Invalid("max", "must be from 1ms to 365d")
	}
	return nil
}

// Rate is calls per second, written as 50, 50/s, 600/m or 1000/h. The zero value sets no limit.
type Rate float64

// UnmarshalText reads a rate.
func (r *Rate) UnmarshalText(text []byte) error {
	number, unit, _ := strings.Cut(strings.ReplaceAll(string(text), " ", ""), "/")
	calls, err := strconv.ParseFloat(number, 64)
	seconds := map[string]float64{"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hour": 3600}[unit]
	if err != nil || seconds == 0 || !(calls > 0) || math.IsInf(calls, 0) {
		return fmt.Errorf("%q is not a rate: write 50/s, 600/m or 1000/h, or leave it out for no limit", text)
	}
	*r = Rate(calls / seconds)
	return nil
}

var errOutputCannotFetch = errors.New(`"refetch" cannot go with a kafka handler, whose records are written inside a checkpoint that must not wait ` +
	`for a provider's API: use "skip" or "deliver" here, or refetch in an http, postgres or go handler`)

// CheckHandler reports whether the config suits a processor whose handler is a Kafka topic, or is not.
func (c *Config) CheckHandler(output bool) error {
	if output && c.OnStale == Refetch {
		return errOutputCannotFetch
	}
	return nil
}
