// Package fakeotlp is a receiver of OTLP over HTTP that keeps the spans that it gets.
package fakeotlp

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strconv"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/hookline/hookline/internal/harness"
)

// Span is a span with its IDs in hexadecimal.
type Span struct {
	Name, TraceID, ID, ParentID string
	// Links are the IDs of the linked spans.
	Links []string
	// Attributes has those of the span and of its resource, as text.
	Attributes map[string]string
	Failed     bool
}

// Receiver listens on loopback until the test ends.
type Receiver struct {
	*harness.Recorder
	t testing.TB
}

// New starts a receiver.
func New(t testing.TB) *Receiver { return &Receiver{harness.NewRecorder(t, nil), t} }

// Holds reports whether any export has text anywhere in it.
func (r *Receiver) Holds(text string) bool {
	return slices.ContainsFunc(r.Calls(), func(call harness.Call) bool { return bytes.Contains(call.Body, []byte(text)) })
}

// Spans returns the spans so far that have the name, if it is not empty, and the attributes, given as keys and values.
func (r *Receiver) Spans(name string, attributes ...string) []Span {
	var spans []Span
	for _, call := range r.Calls() {
		var export tracepb.TracesData // on the wire, it is the same as an export request
		if err := proto.Unmarshal(call.Body, &export); err != nil || call.Path != "/v1/traces" {
			r.t.Fatalf("the collector got a request for %s that is no export: %v", call.Path, err)
		}
		for _, resource := range export.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				for _, span := range scope.GetSpans() {
					spans = append(spans, convert(span, resource.GetResource().GetAttributes()))
				}
			}
		}
	}
	return slices.DeleteFunc(spans, func(span Span) bool { return !span.matches(name, attributes) })
}

// Await waits for a span that [Receiver.Spans] would return.
func (r *Receiver) Await(name string, attributes ...string) Span {
	r.t.Helper()
	harness.Eventually(r.t, "the span "+name, func() bool { return len(r.Spans(name, attributes...)) > 0 })
	return r.Spans(name, attributes...)[0]
}

func (s Span) matches(name string, attributes []string) bool {
	for pair := range slices.Chunk(attributes, 2) {
		if s.Attributes[pair[0]] != pair[1] {
			return false
		}
	}
	return name == "" || s.Name == name
}

func convert(from *tracepb.Span, resource []*commonpb.KeyValue) Span {
	span := Span{
		Name: from.GetName(), TraceID: hex.EncodeToString(from.GetTraceId()), ID: hex.EncodeToString(from.GetSpanId()),
		ParentID: hex.EncodeToString(from.GetParentSpanId()), Attributes: map[string]string{},
		Failed: from.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR,
	}
	for _, link := range from.GetLinks() {
		span.Links = append(span.Links, hex.EncodeToString(link.GetSpanId()))
	}
	for _, attribute := range slices.Concat(resource, from.GetAttributes()) {
		span.Attributes[attribute.GetKey()] = text(attribute.GetValue())
	}
	return span
}

func text(value *commonpb.AnyValue) string {
	switch typed := value.GetValue().(type) {
	case *commonpb.AnyValue_IntValue:
		return strconv.FormatInt(typed.IntValue, 10)
	case *commonpb.AnyValue_BoolValue:
		return strconv.FormatBool(typed.BoolValue)
	}
	return value.GetStringValue()
}
