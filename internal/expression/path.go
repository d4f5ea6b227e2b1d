package expression

import (
	celast "cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// fieldPath holds the names of an expression that only selects a field, such as event.payload.data.id. Most
// expressions in templates are of that kind, and setting up CEL's evaluation takes longer than finding the field.
type fieldPath []string

// pathOf returns nil for any other expression.
func pathOf(expr celast.Expr) fieldPath {
	var path fieldPath
	for expr.Kind() == celast.SelectKind && !expr.AsSelect().IsTestOnly() {
		path = append(fieldPath{expr.AsSelect().FieldName()}, path...)
		expr = expr.AsSelect().Operand()
	}
	if expr.Kind() != celast.IdentKind || expr.AsIdent() != payloadName {
		return nil
	}
	return path
}

// follow gives the field's value. It reports false wherever an error is possible, so that all errors are CEL's.
func (p fieldPath) follow(in *Input) (value ref.Val, found bool) {
	// No path through a small payload can take half of the smallest budget.
	if p == nil || len(in.event.Payload) > maxOutlined || in.memory.spent > minBudget/2 {
		return nil, false
	}
	value = in.openedPayload()
	for _, name := range p {
		fields, isObject := value.(*object)
		if !isObject {
			return nil, false
		}
		value, found = fields.field(name)
		if !found {
			return nil, false
		}
	}
	return value, !types.IsError(value)
}
