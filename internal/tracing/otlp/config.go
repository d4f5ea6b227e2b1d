package otlp

import (
	"errors"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/hookline/hookline/internal/setting"
)

// Config is the tracing section. Each key that is set wins over its OTEL_* variable.
type Config struct {
	// Endpoint is the collector's address for OTLP over HTTP, with or without /v1/traces.
	Endpoint string                    `yaml:"endpoint"`
	Headers  map[string]setting.Secret `yaml:"headers"`
	TLS      *setting.ClientTLS        `yaml:"tls"`
	// SampleRatio is the share of new traces that are recorded.
	SampleRatio *float64 `yaml:"sample_ratio"`
	ServiceName string   `yaml:"service_name"`
}

// Validate implements the setting package's hook.
func (c *Config) Validate() error {
	var errs []error
	if c.Endpoint != "" {
		if err := checkEndpoint(c.Endpoint); err != nil {
			errs = append(errs, setting.Invalid("endpoint", "%w", err))
		}
	}
	if c.SampleRatio != nil && !isRatio(*c.SampleRatio) {
		errs = append(errs, setting.Invalid("sample_ratio", "must be from 0 to 1, such as 0.1 for one trace in ten"))
	}
	for name, value := range c.Headers {
		if !isHeader(name, strings.TrimSpace(value.Reveal())) {
			errs = append(errs, setting.Invalid("headers", "each header needs a name with no spaces, and a value of one line"))
		}
	}
	return errors.Join(errs...)
}

func isHeader(name, value string) bool {
	return httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value)
}

func isRatio(number float64) bool { return number >= 0 && number <= 1 }

// checkEndpoint never quotes the address, which may hold a credential.
func checkEndpoint(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("write the address of a collector's OTLP/HTTP port, such as http://collector:4318")
	}
	if parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return errors.New("the address can have no user, password or query: put credentials in a header")
	}
	return nil
}
