package otlp

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// sampler reads OTEL_TRACES_SAMPLER itself, because the SDK gives no way to wrap the sampler that it would make.
func (c *Config) sampler() (sdktrace.Sampler, error) {
	if c.SampleRatio != nil {
		return sdktrace.ParentBased(batchSampler{sdktrace.TraceIDRatioBased(*c.SampleRatio)}), nil
	}
	name, value := variable("OTEL_TRACES_SAMPLER")
	kind, parentBased := strings.CutPrefix(cmp.Or(strings.ToLower(value), "parentbased_always_on"), "parentbased_")
	var root sdktrace.Sampler
	switch kind {
	case "always_on":
		root = sdktrace.AlwaysSample()
	case "always_off":
		root = sdktrace.NeverSample()
	case "traceidratio":
		name, argument := variable("OTEL_TRACES_SAMPLER_ARG")
		ratio, err := strconv.ParseFloat(cmp.Or(argument, "1"), 64)
		if err != nil || !isRatio(ratio) {
			return nil, badVariable(name, "must be a number from 0 to 1")
		}
		root = sdktrace.TraceIDRatioBased(ratio)
	default:
		return nil, badVariable(name, "must be always_on, always_off or traceidratio, with or without parentbased_ before it")
	}
	if parentBased {
		return sdktrace.ParentBased(batchSampler{root}), nil
	}
	return root, nil
}

// batchSampler records a batch's trace if it records any of the batch's events, so that no link leads nowhere.
// It follows only a consumer's links. Those of a request's span come from the sender.
type batchSampler struct{ sdktrace.Sampler }

func (s batchSampler) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	if p.Kind != trace.SpanKindConsumer || len(p.Links) == 0 {
		return s.Sampler.ShouldSample(p)
	}
	if slices.ContainsFunc(p.Links, func(link trace.Link) bool { return link.SpanContext.IsSampled() }) {
		return sdktrace.SamplingResult{Decision: sdktrace.RecordAndSample}
	}
	return sdktrace.SamplingResult{Decision: sdktrace.Drop}
}
