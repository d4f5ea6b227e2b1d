// Package otlp exports a process's spans to an OpenTelemetry collector, as the config and the OTEL_* variables say.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"

	"github.com/hookline/hookline/internal/tracing"
)

// flushTimeout is all that a collector which is down or slow can add to a shutdown.
const flushTimeout = 2 * time.Second

// Process is what a collector is told about where spans come from.
type Process struct{ Roles, Version string }

// Pipeline takes a process's spans to the collector. It sets none of OpenTelemetry's globals, which belong to
// the program that runs a worker. Its methods must not be called at the same time.
type Pipeline struct {
	Tracer tracing.Tracer
	// Metrics counts the spans.
	Metrics *prometheus.CounterVec

	process Process
	log     *slog.Logger
	config  *Config
	// provider is nil while tracing is off.
	provider *sdktrace.TracerProvider
	flushing sync.WaitGroup
}

// New returns a pipeline that is off until a config is applied.
func New(process Process, log *slog.Logger) *Pipeline {
	return &Pipeline{process: process, log: log, Metrics: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "hookline_trace_spans_total", Help: "Trace spans, by whether they were recorded, accepted by the collector, or not accepted.",
	}, []string{"outcome"})}
}

// Prepare checks a config, and returns the function that puts it into effect. It connects to nothing.
//
// A variable that cannot be followed turns tracing off and is logged. Platforms set these variables for every
// program that they run, and that must not keep webhooks from being received.
func (p *Pipeline) Prepare(cfg Config) (apply func(), err error) {
	if reflect.DeepEqual(p.config, &cfg) {
		return func() {}, nil
	}
	s, err := cfg.resolve()
	if err != nil && !errors.Is(err, ErrVariable) {
		return nil, err
	}
	fault := err
	return func() {
		p.config = &cfg
		var next *sdktrace.TracerProvider
		if s != nil {
			next, fault = p.newProvider(s, cfg.ServiceName)
		}
		if fault != nil {
			p.log.Error("no spans are exported", "error", fault)
		}
		p.replace(next)
	}, nil
}

func (p *Pipeline) newProvider(s *settings, serviceName string) (*sdktrace.TracerProvider, error) {
	client, err := otlptracehttp.New(context.Background(), s.options()...)
	if err != nil {
		return nil, fmt.Errorf("check the OTEL_EXPORTER_OTLP_* variables: %w", err)
	}
	p.log.Info("tracing is on", "collector", s.url)
	// The batch processor drops spans when its queue is full, so a span's end never waits for the collector.
	queue := sdktrace.NewBatchSpanProcessor(newExporter(client, s, p.Metrics, p.log))
	return sdktrace.NewTracerProvider(sdktrace.WithSampler(s.sampler), sdktrace.WithResource(p.resource(serviceName)),
		sdktrace.WithSpanProcessor(countingProcessor{queue, p.Metrics.WithLabelValues("recorded")})), nil
}

func (p *Pipeline) resource(serviceName string) *resource.Resource {
	options := []resource.Option{
		resource.WithAttributes(semconv.ServiceName("hookline"), tracing.Roles.String(p.process.Roles)),
		resource.WithTelemetrySDK(), resource.WithHost(),
	}
	if p.process.Version != "" {
		options = append(options, resource.WithAttributes(semconv.ServiceVersion(p.process.Version)))
	}
	options = append(options, resource.WithFromEnv())
	if serviceName != "" {
		options = append(options, resource.WithAttributes(semconv.ServiceName(serviceName)))
	}
	described, err := resource.New(context.Background(), options...)
	if err != nil { // the resource still has all that could be read
		p.log.Warn("spans lack some of the resource's attributes", "error", err)
	}
	return described
}

// replace flushes the spans of the provider before in the background, so that a reload does not wait for them.
func (p *Pipeline) replace(next *sdktrace.TracerProvider) {
	if next == nil {
		p.Tracer.Use(nil)
	} else {
		p.Tracer.Use(next)
	}
	previous := p.provider
	p.provider = next
	if previous == nil {
		return
	}
	p.flushing.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		if previous.Shutdown(ctx) != nil {
			p.log.Warn("the collector did not take the last spans in time")
		}
	})
}

// Close turns tracing off, and gives the collector a short time to take the spans that are left.
func (p *Pipeline) Close() {
	p.replace(nil)
	p.flushing.Wait()
}

// Check finds the faults of a config, of the files that it names and of the variables. It connects to nothing.
func Check(cfg Config) error {
	_, err := cfg.resolve()
	return err
}

// Probe sends the collector an export with no spans. It returns the collector's address, which is empty if
// tracing is off.
func Probe(ctx context.Context, cfg Config) (address string, err error) {
	s, err := cfg.resolve()
	if s == nil {
		return "", err
	}
	client := otlptracehttp.NewClient(append(s.options(), otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: false}))...)
	err = client.Start(ctx)
	if err == nil {
		err = client.UploadTraces(ctx, nil)
	}
	if err != nil {
		return s.url, errors.New(s.hide(err))
	}
	return s.url, client.Stop(ctx)
}
