package expression

import (
	"strings"
	"unsafe"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/hookline/hookline/schemas"
)

const (
	payloadName = "event.payload"
	headersName = "event.headers"
	// budgetName is how a metered call finds its budget. No expression can spell it.
	budgetName = "#budget"
)

var textFields = map[string]func(*schemas.Event) string{
	"event.id":          func(e *schemas.Event) string { return e.ID },
	"event.type":        func(e *schemas.Event) string { return e.Type },
	"event.source":      func(e *schemas.Event) string { return e.Source },
	"event.tenant":      func(e *schemas.Event) string { return e.Tenant },
	"event.object_kind": func(e *schemas.Event) string { return e.ObjectKind },
	"event.object_id":   func(e *schemas.Event) string { return e.ObjectID },
	"event.origin":      func(e *schemas.Event) string { return string(e.Origin) },
}

// Input is one event as expressions see it. Expressions that share an Input share the work of
// reading its payload, and one limit on memory. It is not safe for concurrent use.
type Input struct {
	event            *schemas.Event
	handover         Handover
	payload, headers ref.Val
	memory           budget
}

// NewInput reads nothing yet. The payload must not change while the Input or a result is in use.
func NewInput(event *schemas.Event) *Input {
	return &Input{event: event, memory: newBudget(len(event.Payload))}
}

// Parent implements [interpreter.Activation].
func (*Input) Parent() interpreter.Activation { return nil }

// ResolveName implements [interpreter.Activation].
func (in *Input) ResolveName(name string) (any, bool) {
	switch name {
	case payloadName:
		return in.openedPayload(), true
	case headersName:
		if in.headers == nil {
			in.headers = in.lowerCaseHeaders()
		}
		return in.headers, true
	case budgetName:
		return &in.memory, true
	}
	if field, known := textFields[name]; known {
		return types.String(field(in.event)), true
	}
	return in.resolveHandover(name)
}

func (in *Input) lowerCaseHeaders() ref.Val {
	headers := make(map[string]string, len(in.event.Headers))
	for _, h := range in.event.Headers {
		headers[strings.ToLower(h.Name)] = h.Value
	}
	return sortedMap{types.NewStringStringMap(types.DefaultTypeAdapter, headers)}
}

func (in *Input) openedPayload() ref.Val {
	if in.payload == nil {
		in.payload = in.openPayload()
	}
	return in.payload
}

func (in *Input) openPayload() ref.Val {
	contentType := ""
	for _, h := range in.event.Headers {
		if strings.EqualFold(h.Name, "Content-Type") {
			contentType = h.Value
		}
	}
	text := unsafe.String(unsafe.SliceData(in.event.Payload), len(in.event.Payload)) //nolint:gosec // nothing changes a payload
	if strings.HasPrefix(strings.ToLower(contentType), "application/x-www-form-urlencoded") {
		return openForm(text, &in.memory)
	}
	return openJSON(strings.TrimPrefix(text, "\uFEFF"), &in.memory)
}
