package engine

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/processors/internal/core"
	"github.com/hookline/hookline/schemas"
)

func TestTracingThatIsOffAllocatesNothing(t *testing.T) {
	p := &processor{engine: &Engine{tracer: new(tracing.Tracer)}}
	event, record, packs := new(schemas.Event), new(kgo.Record), make([]schemas.AttemptPack, 1)
	allocations := testing.AllocsPerRun(10, func() {
		call := core.Call{Event: event}
		p.ensureTrace(event)
		traced := p.traceCall(&call)
		if tracing.Within(traced.context(context.Background())) != nil {
			t.Error("the handler has a span")
		}
		traced.end(nil)
		p.traceOutput(&call, record).end(nil)
		p.traceOutcomes(packs)
	})
	if allocations > 0 || event.Trace != "" || record.Headers != nil {
		t.Errorf("%v allocations, the trace %q and the headers %v", allocations, event.Trace, record.Headers)
	}
}
