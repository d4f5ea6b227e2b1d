package shapes

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/redact"
)

const (
	maxDepth = 12
	// maxFields is for one type. GitHub's largest events have about 700.
	maxFields = 2000
	// maxKeys is for one object.
	maxKeys = 256
	// An object is a map once it has had over mapKeys keys, and mapRatio times as many as it ever had at once.
	mapKeys, mapRatio = 48, 4
)

// jsonType indexes typeNames. Those before typeNull are the ones between which a field can change.
type jsonType uint8

const (
	typeString jsonType = iota
	typeNumber
	typeBoolean
	typeObject
	typeArray
	typeNull
	typeRedacted
	typeCount
)

var typeNames = [typeCount]string{"string", "number", "boolean", "object", "array", "null", "redacted"}

func typeOf(value gjson.Result) jsonType {
	switch {
	case value.Type == gjson.String && value.Str == redact.Mark:
		return typeRedacted
	case value.Type == gjson.String:
		return typeString
	case value.Type == gjson.Number:
		return typeNumber
	case value.IsBool():
		return typeBoolean
	case value.IsObject():
		return typeObject
	case value.IsArray():
		return typeArray
	}
	return typeNull
}

// node is one field of a type's payloads.
type node struct {
	path     string
	children map[string]*node
	// freeForm and isMap mean that the keys are data: by the field's name, or by how many there have been.
	freeForm, isMap bool
	mostKeys        int
	presence        *Field
	types           [typeCount]*Field

	// These describe the field in the event that was walked last, if walk is the profile's.
	walk uint64
	// seenAs has a bit for each of its types, of which a field within an array can have several.
	seenAs uint8
	// inData is set at and below a key that is data.
	inData bool
}

func (n *node) was(t jsonType) bool { return n.seenAs&(1<<t) != 0 }

// firstType is the field's type in the last event, or typeNull if that tells none.
func (n *node) firstType() jsonType {
	t := typeString
	for t < typeNull && !n.was(t) {
		t++
	}
	return t
}

func (n *node) size() int {
	total := 1
	for _, child := range n.children {
		total += child.size()
	}
	return total
}

// child returns nil if the field is new and there is no room for it.
func (p *profile) child(parent *node, key string) *node {
	if known := parent.children[key]; known != nil {
		return known
	}
	if p.fields >= maxFields || p.tracker.fields >= maxAllFields {
		return nil
	}
	key = strings.Clone(key)
	made := &node{path: strings.TrimPrefix(parent.path+"."+key, "."), freeForm: isFreeForm(key)}
	if parent.children == nil {
		parent.children = map[string]*node{}
	}
	parent.children[key] = made
	p.fields++
	p.tracker.fields++
	return made
}

// walk marks the fields that a payload has, and lists them in p.walked.
func (p *profile) walk(e *sample) {
	p.walks++
	p.walked = p.walked[:0]
	p.visit(&p.root, e.body, 0, false)
}

func (p *profile) visit(n *node, value gjson.Result, depth int, inData bool) {
	if n == nil {
		return
	}
	if n.walk != p.walks {
		n.walk, n.seenAs, n.inData = p.walks, 0, inData
		p.walked = append(p.walked, n)
	}
	kind := typeOf(value)
	n.seenAs |= 1 << kind
	if depth == maxDepth || kind != typeObject && kind != typeArray || n.freeForm && kind == typeObject {
		return
	}
	keys := 0
	value.ForEach(func(key, item gjson.Result) bool {
		keys++
		switch {
		case kind == typeArray:
			p.visit(p.child(n, AnyKey), item, depth+1, inData)
		case key.Str != AnyKey && n.children[key.Str] != nil:
			p.visit(n.children[key.Str], item, depth+1, inData)
		case !n.isMap && len(n.children) < maxKeys && isName(key.Str):
			p.visit(p.child(n, key.Str), item, depth+1, inData)
		default:
			p.visit(p.child(n, AnyKey), item, depth+1, true)
		}
		return true
	})
	if kind == typeObject {
		n.mostKeys = max(n.mostKeys, keys)
	}
}

// hasDataKeys reports whether an object has turned out to be a map. The top level never is, since some
// providers put their customers' keys there beside their own.
func (n *node) hasDataKeys() bool {
	if n.path == "" || n.isMap || len(n.children) <= mapKeys {
		return false
	}
	return len(n.children) >= maxKeys || n.mostKeys > 0 && len(n.children) > n.mostKeys*mapRatio
}
