package alerts

import (
	"net/url"
	"slices"

	"github.com/hookline/hookline/internal/setting"
)

// Route is one entry of alerts.notify: a notifier, and which alerts it gets.
type Route struct {
	Webhook      *Endpoint  `yaml:"webhook"`
	Slack        *Endpoint  `yaml:"slack"`
	PagerDuty    *PagerDuty `yaml:"pagerduty"`
	Alertmanager *Endpoint  `yaml:"alertmanager"`

	// With Sources or Processors, it gets only the alerts about one of them.
	Sources    []string `yaml:"sources"`
	Processors []string `yaml:"processors"`
	Rules      []string `yaml:"rules"`
	// Severity is the least that it gets.
	Severity Severity `yaml:"severity"`
}

// Validate implements the setting package's hook.
func (r *Route) Validate() error {
	if len(r.notifiers()) != 1 {
		return setting.Invalid("", "give each entry one of webhook, slack, pagerduty or alertmanager")
	}
	return nil
}

func (r *Route) wants(alert *Alert) bool {
	about := len(r.Sources)+len(r.Processors) == 0 || slices.Contains(r.Sources, alert.Source) || slices.Contains(r.Processors, alert.Processor)
	return about && (len(r.Rules) == 0 || slices.Contains(r.Rules, alert.Rule)) && (r.Severity != Critical || alert.Severity == Critical)
}

// Endpoint is where notices are posted. Its address and headers may be credentials.
type Endpoint struct {
	URL     setting.Secret            `yaml:"url"`
	Headers map[string]setting.Secret `yaml:"headers"`
}

// Validate implements the setting package's hook.
func (e *Endpoint) Validate() error {
	if u, err := url.Parse(e.URL.Reveal()); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return setting.Invalid("url", "write an address that starts with https:// or http://")
	}
	return nil
}

// PagerDuty is an Events API v2 integration.
type PagerDuty struct {
	RoutingKey setting.Secret `yaml:"routing_key"`
	Endpoint   `yaml:",inline"`
}

// Defaults implements the setting package's hook.
func (p *PagerDuty) Defaults() { p.URL = "https://events.pagerduty.com/v2/enqueue" }

// Validate implements the setting package's hook.
func (p *PagerDuty) Validate() error {
	if p.RoutingKey == "" {
		return setting.Invalid("routing_key", "missing: give the integration key of an Events API v2 integration")
	}
	return nil
}
