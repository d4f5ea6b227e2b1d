package engine

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/processors/internal/core"
	"github.com/hookline/hookline/schemas"
)

// callTrace holds the spans of one call. The zero value is that of an event with no trace, while tracing is off.
type callTrace struct {
	// current is the span that the handler's own spans go under.
	current trace.Span
	// spans are those that end with the call.
	spans []trace.Span
}

// traceCall starts the spans of a call. A single event's span goes into its trace. A batch has many parents, so
// it starts a trace that links to each event, and each event's trace gets a span that links to the batch.
func (p *processor) traceCall(call *core.Call) callTrace {
	tracer := p.engine.tracer.Active()
	switch {
	case tracer == nil && (call.Event.Trace == "" || len(call.More) > 0):
		return callTrace{}
	case tracer == nil: // the app can still continue the trace that the ingress started
		return callTrace{current: trace.SpanFromContext(tracing.Continue(context.Background(), call.Event.Trace))}
	case len(call.More) == 0:
		span := p.startAttempt(tracer, call)
		return callTrace{current: span, spans: []trace.Span{span}}
	}
	parents := []trace.SpanContext{tracing.Parse(call.Event.Trace)}
	for i := range call.More {
		parents = append(parents, tracing.Parse(call.More[i].Event.Trace))
	}
	batch := p.startConsumer(context.Background(), tracer, "process", trace.WithLinks(batchLinks(parents)...),
		trace.WithAttributes(semconv.MessagingOperationTypeProcess, semconv.MessagingBatchMessageCount(len(parents))))
	t := callTrace{current: batch, spans: []trace.Span{batch}}
	for i, parent := range parents {
		if !parent.IsSampled() {
			continue
		}
		member := call
		if i > 0 {
			member = &call.More[i-1]
		}
		span := p.startAttempt(tracer, member)
		span.AddLink(trace.Link{SpanContext: batch.SpanContext()})
		t.spans = append(t.spans, span)
	}
	return t
}

// batchLinks leads to the sampled events. If there are none it names one that is not, so that the sampler drops the batch.
func batchLinks(parents []trace.SpanContext) []trace.Link {
	var links []trace.Link
	for _, parent := range parents {
		if parent.IsSampled() {
			links = append(links, trace.Link{SpanContext: parent})
		}
	}
	if len(links) == 0 && parents[0].IsValid() {
		links = append(links, trace.Link{SpanContext: parents[0]})
	}
	return links
}

// startAttempt starts a child of the span that stored the event. The conventions ask for a link to that span as well.
func (p *processor) startAttempt(tracer trace.Tracer, call *core.Call) trace.Span {
	ctx := tracing.Continue(context.Background(), call.Event.Trace)
	span := p.startConsumer(ctx, tracer, "process")
	if span.IsRecording() {
		span.AddLink(trace.LinkFromContext(ctx))
		span.SetAttributes(semconv.MessagingOperationTypeProcess, tracing.Attempt.Int(call.Attempt), tracing.Stale.Bool(call.Stale))
		p.describeEvent(span, call.Event)
	}
	return span
}

// describeEvent names an event in a span. An erased event may still be delivered, and its ID may hold what was erased.
func (p *processor) describeEvent(span trace.Span, event *schemas.Event) {
	if !span.IsRecording() {
		return
	}
	shown := *event
	p.engine.erasures.Known().Erase(&shown)
	tracing.Describe(span, &shown)
	span.SetAttributes(tracing.Text(semconv.MessagingMessageIDKey, shown.ID))
}

func (p *processor) startConsumer(ctx context.Context, tracer trace.Tracer, operation string, options ...trace.SpanStartOption) trace.Span {
	_, span := tracer.Start(ctx, operation+" "+p.Name, append(options, trace.WithSpanKind(trace.SpanKindConsumer))...)
	if span.IsRecording() {
		topics := p.engine.cluster.Topics
		span.SetAttributes(semconv.MessagingSystemKafka, semconv.MessagingOperationName(operation), tracing.Processor.String(p.Name),
			semconv.MessagingDestinationName(topics.Events()), semconv.MessagingConsumerGroupName(topics.ProcessorGroup(p.Name)))
	}
	return span
}

// context gives the handler the call's span.
func (t callTrace) context(ctx context.Context) context.Context {
	if t.current == nil {
		return ctx
	}
	return trace.ContextWithSpan(ctx, t.current)
}

func (t callTrace) end(failure *core.Failure) {
	for _, span := range t.spans {
		if failure != nil {
			tracing.Fail(span, errorType(failure.Class))
		}
		span.End()
	}
}

// errorType keeps out of a span any text that a Go handler has put in place of a class.
func errorType(class schemas.ErrorClass) string {
	switch class {
	case schemas.ClassUnreachable, schemas.ClassThrottled, schemas.ClassTimeout, schemas.ClassHandler,
		schemas.ClassPanic, schemas.ClassCrash, schemas.ClassPermanent, schemas.ClassGivenUp:
		return string(class)
	}
	return "_OTHER"
}

// ensureTrace starts a trace for an event that was stored without one, so that all its attempts share it.
func (p *processor) ensureTrace(event *schemas.Event) {
	tracer := p.engine.tracer.Active()
	if tracer == nil || event.Trace != "" {
		return
	}
	span := p.startConsumer(context.Background(), tracer, "receive", trace.WithAttributes(semconv.MessagingOperationTypeReceive))
	p.describeEvent(span, event)
	span.End()
	event.Trace = tracing.Format(span.SpanContext())
}

// traceOutput records an [Output]'s attempt, and names its span in the record's traceparent header.
// record is nil if the event could not be encoded.
func (p *processor) traceOutput(call *core.Call, record *kgo.Record) callTrace {
	tracer := p.engine.tracer.Active()
	if tracer == nil {
		return callTrace{}
	}
	attempt := p.startAttempt(tracer, call)
	if record == nil {
		return callTrace{spans: []trace.Span{attempt}}
	}
	send := tracing.StartSend(trace.ContextWithSpan(context.Background(), attempt), tracer, record.Topic)
	record.Headers = slices.DeleteFunc(record.Headers, func(h kgo.RecordHeader) bool { return h.Key == schemas.HeaderTraceParent })
	record.Headers = append(record.Headers, kgo.RecordHeader{Key: schemas.HeaderTraceParent, Value: []byte(tracing.Format(send.SpanContext()))})
	return callTrace{spans: []trace.Span{send, attempt}}
}

// traceOutcomes adds a span for each committed outcome that no call shows: a duplicate, a stale event that
// was skipped, and a dead letter. Without it, such a trace would end with no explanation.
func (p *processor) traceOutcomes(packs []schemas.AttemptPack) {
	tracer := p.engine.tracer.Active()
	if tracer == nil {
		return
	}
	for i := range packs {
		if !packs[i].Traced() {
			continue
		}
		for attempt, err := range schemas.AttemptsIn(packs[i].Record("")) {
			if err != nil {
				p.engine.log.Error("a pack of attempts that was just written cannot be read", "error", err)
				return
			}
			switch attempt.Outcome {
			case schemas.AttemptDuplicate, schemas.AttemptStale, schemas.AttemptDead:
				p.traceOutcome(tracer, attempt)
			}
		}
	}
}

func (p *processor) traceOutcome(tracer trace.Tracer, attempt schemas.Attempt) {
	if attempt.Trace == "" {
		return
	}
	p.engine.erasures.Known().EraseAttempt(&attempt)
	span := p.startConsumer(tracing.Continue(context.Background(), attempt.Trace), tracer, "settle", trace.WithTimestamp(attempt.At))
	span.SetAttributes(semconv.MessagingOperationTypeSettle, tracing.Text(semconv.MessagingMessageIDKey, attempt.EventID),
		tracing.Outcome.String(string(attempt.Outcome)))
	if attempt.Outcome == schemas.AttemptDead {
		tracing.Fail(span, errorType(attempt.ErrorClass))
	}
	span.End()
}
