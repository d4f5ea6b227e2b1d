package expression

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// document reads values out of JSON that has been checked.
type document struct {
	scanner
	memory *budget
	cache  valueCache
}

func openJSON(text string, memory *budget) ref.Val {
	d := &document{scanner: scanner{text: text}, memory: memory}
	if len(text) <= maxOutlined {
		d.fields = make([]outlineField, 0, len(text)/usualFieldBytes)
	}
	start := d.space(0)
	end := d.value(start, 0)
	if end == invalid {
		return types.WrapErr(errors.New("the payload is neither JSON nor a form"))
	}
	memory.spend(jumpEntryBytes * len(d.jumps))
	d.text = text[:end]
	return d.read(start)
}

// IsJSON reports whether data is exactly one JSON value, in UTF-8.
func IsJSON(data []byte) bool {
	s := scanner{text: unsafe.String(unsafe.SliceData(data), len(data))} //nolint:gosec // it does not outlive the call
	end := s.value(s.space(0), 0)
	return end != invalid && s.space(end) == len(data) && utf8.Valid(data)
}

func (d *document) jump(at int) (end int, found bool) {
	to, found := d.jumps[uint32(at)]
	return int(to), found
}

func (d *document) skipSpace(at int) int {
	// Look for a jump only if the run of white space could be long enough to have one.
	if isSpace(d.byteAt(at)) && isSpace(d.byteAt(at+jumpBytes-1)) {
		if end, found := d.jump(at); found {
			return end
		}
	}
	return spaceEnd(d.text, at)
}

// skipValue returns the end of the value that begins at start.
func (d *document) skipValue(start int) int {
	if end, found := d.jump(start); found {
		return end
	}
	switch d.text[start] {
	case '"':
		return d.quoted(start)
	case 't', 'n':
		return start + len("true")
	case 'f':
		return start + len("false")
	case '{', '[':
		at := d.skipSpace(start + 1)
		for d.text[at] != '}' && d.text[at] != ']' {
			at = d.skipItem(at)
		}
		return at + 1
	}
	return d.number(start)
}

// skipItem passes over a name or a value, and the colon or comma after it.
func (d *document) skipItem(start int) int {
	at := d.skipSpace(d.skipValue(start))
	if d.text[at] == ',' || d.text[at] == ':' {
		return d.skipSpace(at + 1)
	}
	return at
}

func (d *document) read(start int) ref.Val {
	if value, cached := d.cache[start]; cached {
		return value
	}
	end, large := d.jump(start)
	var value ref.Val
	switch d.text[start] {
	case '"':
		return types.String(d.readString(start))
	case 't':
		return types.True
	case 'f':
		return types.False
	case 'n':
		return types.NullValue
	case '{':
		bytes := jumpBytes
		if large {
			bytes = end - start
		}
		reader, first := d.fieldsOf(start)
		value = &object{reader: reader, memory: d.memory, source: d, start: start, first: first, bytes: bytes, large: large}
	case '[':
		value = &list{elements: &array{document: d, start: start, first: d.skipSpace(start + 1), length: uncounted, large: large}, memory: d.memory}
	default:
		value = readNumber(d.text[start:d.number(start)])
	}
	if large {
		const viewBytes = 128
		d.memory.spend(viewBytes)
		d.cache.put(start, value, d.memory)
	}
	return value
}

// fieldsOf returns a reader for the object that begins at start, and its first field.
func (d *document) fieldsOf(start int) (reader fieldReader, first int) {
	first = d.fieldAt(d.skipSpace(start + 1))
	if d.fields == nil || first == noField {
		return d, first
	}
	return outline{d}, outline{d}.numberOf(first)
}

// readNumber keeps all 64 bits of an integer, signed or not. Any other number is a double.
func readNumber(text string) ref.Val {
	if len(text) >= len("9223372036854775808") {
		if number, err := strconv.ParseUint(text, 10, 64); err == nil && number > math.MaxInt64 {
			return types.Uint(number)
		}
	}
	return types.DefaultTypeAdapter.NativeToValue(json.Number(text))
}

// SourceJSON returns the payload's own text for a value that is one of its JSON objects or arrays.
func SourceJSON(value ref.Val) (text string, found bool) {
	switch v := value.(type) {
	case *object:
		if d := v.source; d != nil {
			return d.text[v.start:d.skipValue(v.start)], true
		}
	case *list:
		if a, isJSON := v.elements.(*array); isJSON {
			return a.document.text[a.start:a.document.skipValue(a.start)], true
		}
	}
	return "", false
}

func (d *document) readString(start int) string {
	end := d.skipValue(start)
	text := d.text[start+1 : end-1]
	large := len(text) >= smallValue
	if large {
		if value, cached := d.cache[start]; cached {
			return textOf(value)
		}
	}
	plain := !strings.Contains(text, `\`) && utf8.ValidString(text)
	if plain && len(text) < jumpBytes {
		return text
	}
	if !plain {
		bytes := decodedBytes(text)
		if large {
			d.memory.spend(bytes)
		}
		text = unescape(text, bytes)
	}
	if large {
		d.cache.put(start, types.String(text), d.memory)
	}
	return text
}

func (d *document) fieldAt(at int) int {
	if d.text[at] == '}' {
		return noField
	}
	return at
}

func (d *document) nextField(at int) int      { return d.fieldAt(d.skipItem(d.skipItem(at))) }
func (d *document) fieldName(at int) string   { return d.readString(at) }
func (d *document) fieldValue(at int) ref.Val { return d.read(d.skipItem(at)) }

const (
	uncounted = -1
	// A large array records the position of every markEvery-th element.
	markEvery = 32
)

// array is the elements of a JSON array.
type array struct {
	document             *document
	start, first, length int
	large                bool
	marks                []uint32
	// Remembering the last element read lets a loop scan the array only once.
	lastIndex, lastAt int
}

func (a *array) count() int {
	if a.length != uncounted {
		return a.length
	}
	a.length, a.lastAt = 0, a.first
	for at := a.first; a.document.text[at] != ']'; at = a.document.skipItem(at) {
		if a.large && a.length%markEvery == 0 {
			a.marks = append(a.marks, uint32(at))
		}
		a.length++
	}
	a.document.memory.spend(4 * cap(a.marks))
	return a.length
}

// at needs an index below count.
func (a *array) at(index int) ref.Val {
	i, at := 0, a.first
	if a.large {
		i, at = index-index%markEvery, int(a.marks[index/markEvery])
	}
	if i < a.lastIndex && a.lastIndex <= index {
		i, at = a.lastIndex, a.lastAt
	}
	for ; i < index; i++ {
		at = a.document.skipItem(at)
	}
	a.lastIndex, a.lastAt = index, at
	return a.document.read(at)
}
