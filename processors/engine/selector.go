package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
	"github.com/tidwall/match"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/schemas"
)

// Selector decides which events are a processor's. It is safe for concurrent use.
type Selector struct {
	sources, types []string
	filter         cel.Program
}

// maxFilterCost stops a filter that loops over loops after about 50 ms.
const maxFilterCost = 1_000_000

var filterFields = map[string]func(*schemas.Event) string{
	"event.id":          func(e *schemas.Event) string { return e.ID },
	"event.type":        func(e *schemas.Event) string { return e.Type },
	"event.source":      func(e *schemas.Event) string { return e.Source },
	"event.tenant":      func(e *schemas.Event) string { return e.Tenant },
	"event.object_kind": func(e *schemas.Event) string { return e.ObjectKind },
	"event.object_id":   func(e *schemas.Event) string { return e.ObjectID },
	"event.origin":      func(e *schemas.Event) string { return string(e.Origin) },
}

const (
	filterPayload = "event.payload"
	filterHeaders = "event.headers"
)

// NewSelector compiles the sources, types and filter of cfg.
func NewSelector(cfg Config) (*Selector, error) {
	s := &Selector{sources: cfg.Sources, types: cfg.Types}
	for _, glob := range cfg.Types {
		if glob == "" || strings.Contains(glob, ",") {
			return nil, setting.Invalid("types", `%q is not one type: write a list such as ["invoice.*", "charge.refunded"]`, glob)
		}
	}
	if cfg.Filter == "" {
		return s, nil
	}
	options := []cel.EnvOption{
		cel.Variable(filterPayload, cel.DynType), cel.Variable(filterHeaders, cel.MapType(cel.StringType, cel.StringType)),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(),
	}
	for name := range filterFields {
		options = append(options, cel.Variable(name, cel.StringType))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(cfg.Filter)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, setting.Invalid("filter", "column %d: %s; a filter can use event.id, .type, .source, .tenant, .object_kind, .object_id, .origin, .headers and .payload",
			first.Location.Column()+1, first.Message)
	}
	if out := ast.OutputType(); !out.IsExactType(cel.BoolType) && !out.IsExactType(cel.DynType) {
		return nil, setting.Invalid("filter", "gives a %s: it must give true or false", out)
	}
	if s.filter, err = env.Program(ast, cel.CostLimit(maxFilterCost), cel.EvalOptions(cel.OptOptimize)); err != nil {
		return nil, setting.Invalid("filter", "%v", err)
	}
	return s, nil
}

// Match reports whether event is selected. An error means that the filter could not tell.
func (s *Selector) Match(event *schemas.Event) (bool, error) {
	if len(s.sources) > 0 && !slices.Contains(s.sources, event.Source) {
		return false, nil
	}
	if len(s.types) > 0 && !slices.ContainsFunc(s.types, func(glob string) bool { return match.Match(event.Type, glob) }) {
		return false, nil
	}
	if s.filter == nil {
		return true, nil
	}
	result, _, err := s.filter.Eval(&filterInput{event: event})
	if err != nil {
		return false, fmt.Errorf("filter: %w (guard a field that some events lack with has())", err)
	}
	if result.Type() != types.BoolType {
		return false, fmt.Errorf("filter: gave a %s, not true or false", result.Type().TypeName())
	}
	return result == types.True, nil
}

// filterInput decodes the payload only if the filter looks at it.
type filterInput struct {
	event   *schemas.Event
	payload ref.Val
}

func (*filterInput) Parent() interpreter.Activation { return nil }

func (in *filterInput) ResolveName(name string) (any, bool) {
	switch name {
	case filterPayload:
		if in.payload == nil {
			in.payload = in.decodePayload()
		}
		return in.payload, true
	case filterHeaders:
		return in.headers(), true
	}
	if field, known := filterFields[name]; known {
		return types.String(field(in.event)), true
	}
	return nil, false
}

func (in *filterInput) headers() map[string]string {
	headers := make(map[string]string, len(in.event.Headers))
	for _, h := range in.event.Headers {
		headers[strings.ToLower(h.Name)] = h.Value
	}
	return headers
}

func (in *filterInput) decodePayload() ref.Val {
	if strings.HasPrefix(strings.ToLower(in.headers()["content-type"]), "application/x-www-form-urlencoded") {
		form, _ := url.ParseQuery(string(in.event.Payload)) // a bad pair is a missing field
		fields := make(map[string]string, len(form))
		for name := range form {
			fields[name] = form.Get(name)
		}
		return types.DefaultTypeAdapter.NativeToValue(fields)
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(in.event.Payload, []byte("\uFEFF"))))
	decoder.UseNumber() // 64-bit IDs keep every digit
	var document any
	if decoder.Decode(&document) != nil {
		return types.WrapErr(errors.New("the payload is neither JSON nor a form"))
	}
	return types.DefaultTypeAdapter.NativeToValue(document)
}
