package otlp

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/hookline/hookline/internal/setting"
)

const tracesPath = "/v1/traces"

// ErrVariable marks an OTEL_* variable that hookline cannot follow.
var ErrVariable = errors.New("tracing is off")

func badVariable(name, format string, args ...any) error {
	return fmt.Errorf("%w: %s: %w", ErrVariable, name, fmt.Errorf(format, args...))
}

// variable returns the first of the named variables that is set.
func variable(names ...string) (name, value string) {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return name, value
		}
	}
	return "", ""
}

// settings are what the config and the variables say together. The SDK reads the variables that are not here.
type settings struct {
	url     string
	headers map[string]string
	tls     *tls.Config
	sampler sdktrace.Sampler
}

// resolve returns nil if tracing is off.
func (c *Config) resolve() (*settings, error) {
	address, err := c.address()
	if address == "" {
		return nil, err
	}
	s := &settings{url: address}
	s.tls, err = c.TLS.Client()
	if err != nil {
		return nil, setting.Invalid("tls", "%w", err)
	}
	if s.tls != nil && strings.HasPrefix(address, "http:") {
		return nil, setting.Invalid("tls", "needs an endpoint that starts with https://")
	}
	s.headers, err = c.headers()
	if err != nil {
		return nil, err
	}
	s.sampler, err = c.sampler()
	if err != nil {
		return nil, err
	}
	return s, nil
}

// address is the URL that spans are posted to. It is empty if tracing is off.
func (c *Config) address() (string, error) {
	_, disabled := variable("OTEL_SDK_DISABLED")
	_, exporters := variable("OTEL_TRACES_EXPORTER")
	if strings.EqualFold(disabled, "true") || strings.EqualFold(exporters, "none") {
		return "", nil
	}
	if c.Endpoint != "" {
		return strings.TrimSuffix(strings.TrimRight(c.Endpoint, "/"), tracesPath) + tracesPath, nil
	}
	name, address := variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
	if address == "" && exporters == "" {
		return "", nil
	}
	if exporters != "" && !strings.Contains(strings.ToLower(exporters), "otlp") {
		return "", badVariable("OTEL_TRACES_EXPORTER", "must be otlp or none")
	}
	if name, protocol := variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"); strings.EqualFold(protocol, "grpc") {
		return "", badVariable(name, "hookline sends OTLP over HTTP: name the collector's HTTP port, usually 4318, in tracing.endpoint")
	}
	address = cmp.Or(address, "http://localhost:4318")
	if err := checkEndpoint(address); err != nil {
		return "", badVariable(name, "%w", err)
	}
	if name == "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" {
		return address, nil
	}
	return strings.TrimRight(address, "/") + tracesPath, nil
}

func (c *Config) headers() (map[string]string, error) {
	headers := map[string]string{}
	// Both variables are checked, because the exporter reads both and would log a malformed one with its credential.
	for _, name := range []string{"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"} {
		_, list := variable(name)
		if list == "" {
			continue
		}
		clear(headers)
		for pair := range strings.SplitSeq(list, ",") {
			key, escaped, found := strings.Cut(pair, "=")
			value, err := url.PathUnescape(escaped)
			key, value = strings.TrimSpace(key), strings.TrimSpace(value)
			if !found || err != nil || !isHeader(key, value) {
				return nil, badVariable(name, "write name=value,name=value, with the values percent-encoded")
			}
			headers[key] = value
		}
	}
	if len(c.Headers) > 0 {
		clear(headers)
	}
	for key, value := range c.Headers {
		headers[key] = strings.TrimSpace(value.Reveal())
	}
	return headers, nil
}

func (s *settings) options() []otlptracehttp.Option {
	options := []otlptracehttp.Option{otlptracehttp.WithEndpointURL(s.url), otlptracehttp.WithHeaders(s.headers)}
	if s.tls != nil {
		options = append(options, otlptracehttp.WithTLSClientConfig(s.tls))
	}
	return options
}

// hide returns the text of an export's error without the headers' values, which a collector's answer may quote.
func (s *settings) hide(err error) string {
	text := err.Error()
	for _, value := range s.headers {
		// A scheme such as "Bearer" may come before the credential, and be left out of the quote.
		if words := strings.Fields(value); len(words) > 0 {
			text = strings.ReplaceAll(text, words[len(words)-1], "[secret]")
		}
	}
	const longest = 500
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}
