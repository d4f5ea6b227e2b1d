package expression

import (
	"hash/maphash"
	"reflect"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// noField is the position after an object's last field.
const noField = -1

// fieldReader reads the fields of a JSON object or a form. A field is known by its position.
type fieldReader interface {
	nextField(at int) int
	fieldName(at int) string
	fieldValue(at int) ref.Val
}

// object is a CEL map over the fields of a payload.
type object struct {
	reader fieldReader
	memory *budget
	// source is nil for a form.
	source *document
	// start is the position of a JSON object's brace, first is that of the first field, and bytes is the length of all fields.
	start, first, bytes int
	// firstWins says which of two fields with one name counts: the first in a form, the last in JSON.
	firstWins bool
	// large is set if a search through all fields is too slow to repeat in a loop.
	large    bool
	searches int
	index    *fieldIndex
}

var _ traits.Mapper = (*object)(nil)

// searchesBeforeIndex is about how many searches take as long as making an index.
const searchesBeforeIndex = 4

func (o *object) Type() ref.Type                    { return types.MapType }
func (o *object) Value() any                        { return o }
func (o *object) Size() ref.Val                     { return types.Int(o.indexed().names) }
func (o *object) IsZeroValue() bool                 { return o.first == noField }
func (o *object) String() string                    { return "a map" }
func (o *object) ConvertToType(to ref.Type) ref.Val { return convertToType(o, types.MapType, to) }

func (o *object) ConvertToNative(to reflect.Type) (any, error) {
	o.memory.spend(nativeBytes * sizeOf(o))
	values := map[ref.Val]ref.Val{}
	for names := o.Iterator(); names.HasNext() == types.True; {
		name := names.Next()
		values[name] = o.Get(name)
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, values).ConvertToNative(to)
}

func (o *object) Find(key ref.Val) (ref.Val, bool) {
	name, isString := key.(types.String)
	if !isString {
		return nil, false
	}
	return o.field(string(name))
}

func (o *object) field(name string) (ref.Val, bool) {
	at := o.position(name)
	if at == noField {
		return nil, false
	}
	return o.reader.fieldValue(at), true
}

// FindStringKey is what CEL tries first for a field. It makes has() true even for a number too large to parse.
func (o *object) FindStringKey(name string) (any, bool) { return o.field(name) }

func (o *object) Contains(key ref.Val) ref.Val {
	name, isString := key.(types.String)
	return types.Bool(isString && o.position(string(name)) != noField)
}

func (o *object) Get(key ref.Val) ref.Val {
	value, found := o.Find(key)
	if !found {
		return types.NewErr("no such key: %v", key)
	}
	return value
}

func (o *object) position(name string) int {
	o.searches++
	if o.index != nil || o.large && o.searches > searchesBeforeIndex {
		return o.indexed().position(name)
	}
	found := noField
	for at := o.first; at != noField; at = o.reader.nextField(at) {
		if o.reader.fieldName(at) != name {
			continue
		}
		if o.firstWins {
			return at
		}
		found = at
	}
	return found
}

// Iterator gives each name once, in the payload's order.
func (o *object) Iterator() traits.Iterator {
	index, next := o.indexed(), o.first
	return newIterator(func() ref.Val {
		for next != noField {
			at := next
			next = o.reader.nextField(at)
			if name := o.reader.fieldName(at); index.position(name) == at {
				return types.String(name)
			}
		}
		return nil
	})
}

func (o *object) Equal(other ref.Val) ref.Val {
	theirs, is := other.(traits.Mapper)
	if !is || sizeOf(theirs) != sizeOf(o) {
		return types.False
	}
	for names := o.Iterator(); names.HasNext() == types.True; {
		name := names.Next()
		value, found := theirs.Find(name)
		if !found || types.Equal(o.Get(name), value) == types.False {
			return types.False
		}
	}
	return types.True
}

// indexed returns an index of the fields. It is kept only for a large object, because those are cached and so
// exist once per event.
func (o *object) indexed() *fieldIndex {
	if o.index != nil {
		return o.index
	}
	fields := 0
	for at := o.first; at != noField; at = o.reader.nextField(at) {
		fields++
	}
	// This many distinct names are shorter than three bytes. Every other name takes at least four with its
	// separator.
	const shortNames = 1 + 1<<8 + 1<<16
	slots := min(fields, shortNames+o.bytes/4+1)*4/3 + 1
	if o.large {
		o.memory.spend(4*slots + entryBytes)
	}
	index := &fieldIndex{reader: o.reader, slots: make([]uint32, slots)}
	for at := o.first; at != noField; at = o.reader.nextField(at) {
		index.add(at, o.firstWins)
	}
	if o.large {
		o.index = index
	}
	return index
}

// fieldIndex is a hash table of positions. A Go map of the names would take ten times a payload of
// short fields, and this takes about as much as the payload.
type fieldIndex struct {
	reader fieldReader
	// slots hold a position plus one, or zero. At least a quarter of them are free.
	slots []uint32
	names int
}

var nameSeed = maphash.MakeSeed()

func (x *fieldIndex) slot(name string) *uint32 {
	i := int(maphash.String(nameSeed, name) % uint64(len(x.slots)))
	for x.slots[i] != 0 && x.reader.fieldName(int(x.slots[i])-1) != name {
		i = (i + 1) % len(x.slots)
	}
	return &x.slots[i]
}

// position is noField for a name that the object lacks.
func (x *fieldIndex) position(name string) int { return int(*x.slot(name)) - 1 }

func (x *fieldIndex) add(at int, firstWins bool) {
	slot := x.slot(x.reader.fieldName(at))
	if *slot == 0 {
		x.names++
	} else if firstWins {
		return
	}
	*slot = uint32(at + 1)
}
