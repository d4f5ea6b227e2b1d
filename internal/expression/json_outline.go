package expression

import (
	"math"
	"sort"

	"cel.dev/cel-go/common/types/ref"
)

const (
	// maxOutlined is the longest payload that gets an outline. Its positions fit in 16 bits, and its outline
	// takes about 100 KB at most, which is too little to count in the budget.
	maxOutlined = math.MaxUint16
	// usualFieldBytes is a low guess at a field's length, so that an outline seldom has to grow.
	usualFieldBytes = 24
)

// outlineField is where the scanner found one field.
type outlineField struct {
	name, value uint16
	// plainEnd is the position of the name's closing quote, or zero unless the name is short ASCII with no escapes.
	plainEnd uint16
	// next is the number of the object's next field, or zero after its last.
	next uint16
}

// outline reads an object's fields from the scanner's notes, so that a search passes over no value. It knows a
// field by its number in the payload.
type outline struct{ *document }

// numberOf returns the number of the field whose name begins at a position.
func (o outline) numberOf(at int) int {
	return sort.Search(len(o.fields), func(i int) bool { return int(o.fields[i].name) >= at })
}

func (o outline) nextField(number int) int {
	if next := o.fields[number].next; next != 0 {
		return int(next)
	}
	return noField
}

func (o outline) fieldName(number int) string {
	field := o.fields[number]
	if field.plainEnd == 0 {
		return o.readString(int(field.name))
	}
	return o.text[field.name+1 : field.plainEnd]
}

func (o outline) fieldValue(number int) ref.Val { return o.read(int(o.fields[number].value)) }
