// Package expression compiles and evaluates the CEL that users write about an event.
//
// A payload is never decoded as a whole, which can take sixty times its size. Its objects and
// arrays are views of its bytes, and only the values that an expression touches are made.
package expression

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	celast "cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
)

// maxCost stops an expression that loops over loops after about 50 ms.
const maxCost = 1_000_000

// ErrLimit marks an evaluation that was stopped because it needed too many steps or too much memory.
var ErrLimit = errors.New("the event is too large for this expression")

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.Variable(payloadName, cel.DynType), cel.Variable(headersName, cel.MapType(cel.StringType, cel.StringType)),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(),
	}
	for name := range textFields {
		options = append(options, cel.Variable(name, cel.StringType))
	}
	return cel.NewEnv(options...)
})

// Program is a compiled expression. It is safe for concurrent use.
type Program struct {
	program cel.Program
	output  *cel.Type
	text    string
	path    fieldPath
}

// Compile checks an expression. Its error is meant for the user who wrote the text.
func Compile(text string) (*Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	return compileIn(env, text, "")
}

// compileIn names moreFields in its error, among those that every expression can use.
func compileIn(env *cel.Env, text, moreFields string, options ...cel.ProgramOption) (*Program, error) {
	ast, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("column %d: %s; an expression can use event.id, .type, .source, .tenant, .object_kind, .object_id, .origin, %s.headers and .payload",
			first.Location.Column()+1, first.Message, moreFields)
	}
	if err := refuseContainerMessages(ast); err != nil {
		return nil, err
	}
	options = append(options, cel.CostLimit(maxCost), cel.EvalOptions(cel.OptOptimize), cel.CustomDecoratorV2(meterCalls(env)))
	program, err := env.Program(ast, options...)
	if err != nil {
		return nil, err
	}
	return &Program{program: program, output: ast.OutputType(), text: text, path: pathOf(ast.NativeRep().Expr())}, nil
}

// refuseContainerMessages rejects expressions that build protobuf container messages, which copy a whole value
// at a hundred times its size.
func refuseContainerMessages(ast *cel.Ast) error {
	for _, literal := range celast.MatchDescendants(celast.NavigateAST(ast.NativeRep()), celast.KindMatcher(celast.StructKind)) {
		switch name := strings.TrimPrefix(literal.AsStruct().TypeName(), "."); name {
		case "google.protobuf.Any", "google.protobuf.ListValue", "google.protobuf.Struct", "google.protobuf.Value":
			return fmt.Errorf("%s{…} would copy its content: use the list or map itself", name)
		}
	}
	return nil
}

// OutputType is the type of the result, or [cel.DynType] if that depends on the payload.
func (p *Program) OutputType() *cel.Type { return p.output }

// Eval gives the expression's value, which may share memory with the event's payload. Its error quotes no value of the event.
func (p *Program) Eval(in *Input) (ref.Val, error) {
	if value, found := p.path.follow(in); found {
		return value, nil
	}
	in.memory.enforced = true
	result, _, err := p.program.Eval(in)
	in.memory.enforced = false
	if err == nil {
		return result, nil
	}
	if stopped, is := errors.AsType[interpreter.EvalCancelledError](err); is {
		if stopped.Cause == interpreter.CostLimitExceeded {
			return nil, fmt.Errorf("%w: it takes over %d steps", ErrLimit, maxCost)
		}
		return nil, fmt.Errorf("%w: %s", ErrLimit, stopped.Message)
	}
	return nil, errors.New(withoutValues(err.Error(), p.text))
}

// convertToType is the conversion of a list or a map, which can only give itself or its type.
func convertToType(value ref.Val, own *types.Type, to ref.Type) ref.Val {
	switch to {
	case own:
		return value
	case types.TypeType:
		return own
	}
	return types.NewErr("type conversion error from '%s' to '%s'", own, to)
}
