package providers

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// eachItem is the step of a path that stands for every item of an array.
const eachItem = "*"

// pathTree holds many JSON paths, so that one pass over a payload finds them all. It recurses only as deep as
// its own paths go.
type pathTree struct {
	children map[string]*pathTree
	// keyLengths has a bit for the length of each child's key, which saves looking up most keys of a payload.
	keyLengths uint64
	// ends numbers the paths that end here.
	ends []int
	// lists numbers the paths whose last * is one of this node's children.
	lists []int
}

// pathMatch is what a payload has at one path.
type pathMatch struct {
	// raw is the value. For a path with a *, it is only the value in the current item.
	raw string
	// items has a value for each item that the path's last * stands for. It is nil if there is no such array.
	items []string
}

// pathSteps splits a path that [plainPath] made.
func pathSteps(path string) []string {
	var steps []string
	var step []byte
	for i := 0; i < len(path); i++ {
		if path[i] == '.' {
			steps, step = append(steps, string(step)), nil
			continue
		}
		if path[i] == '\\' && i+1 < len(path) {
			i++
		}
		step = append(step, path[i])
	}
	return append(steps, string(step))
}

func (t *pathTree) add(steps []string, number int) {
	var list *pathTree
	for _, step := range steps {
		if step == eachItem {
			list = t
		}
		if t.children == nil {
			t.children = map[string]*pathTree{}
		}
		if t.children[step] == nil {
			t.children[step] = &pathTree{}
		}
		t.keyLengths |= lengthBit(step)
		t = t.children[step]
	}
	t.ends = append(t.ends, number)
	if list != nil {
		list.lists = append(list.lists, number)
	}
}

func lengthBit(key string) uint64 { return 1 << (len(key) % 64) }

// walk fills in matches from the value at start, and returns where that ends. In broken JSON it finds what it can, and
// ends where [skipValue] does, so that what one path finds does not depend on the others.
func (t *pathTree) walk(json string, start int, matches []pathMatch) (end int) {
	switch {
	case start == len(json):
		return start
	case t == nil:
		return skipValue(json, start)
	case t.children != nil && json[start] == '{':
		end = t.walkObject(json, start, matches)
	case t.children != nil && json[start] == '[':
		end = t.walkArray(json, start, matches)
	default:
		end = skipValue(json, start)
	}
	for _, number := range t.ends {
		if matches[number].raw == "" { // of two equal keys the first counts, as everywhere in this package
			matches[number].raw = json[start:end]
		}
	}
	return end
}

func (t *pathTree) walkObject(json string, start int, matches []pathMatch) int {
	i := skipSeparators(json, start+1)
	for i < len(json) && json[i] == '"' {
		end := skipString(json, i)
		key := strings.TrimSuffix(json[i+1:end], `"`)
		if strings.IndexByte(key, '\\') >= 0 {
			key = gjson.Parse(json[i:end]).Str
		}
		var child *pathTree
		if t.keyLengths&lengthBit(key) != 0 && key != eachItem {
			child = t.children[key]
		}
		i = skipSeparators(json, end)
		if !closes(json, i) {
			i = skipSeparators(json, child.walk(json, i, matches))
		}
	}
	if !closes(json, i) {
		return skipValue(json, start)
	}
	return min(i+1, len(json))
}

// closes reports whether an object, an array or the whole text ends at i.
func closes(json string, i int) bool { return i == len(json) || json[i] == '}' || json[i] == ']' }

func (t *pathTree) walkArray(json string, start int, matches []pathMatch) int {
	for _, number := range t.lists {
		if matches[number].items == nil {
			matches[number].items = []string{}
		}
	}
	each := t.children[eachItem]
	i := skipSeparators(json, start+1)
	for index := 0; !closes(json, i); index++ {
		if child := t.children[strconv.Itoa(index)]; child != nil {
			child.walk(json, i, matches)
		}
		i = skipSeparators(json, each.walk(json, i, matches))
		// An item that lacks the field gives a null, so that two lists from one array stay side by side.
		for _, number := range t.lists {
			match := &matches[number]
			if match.raw == "" {
				match.raw = "null"
			}
			match.items, match.raw = append(match.items, match.raw), ""
		}
	}
	return min(i+1, len(json))
}

var (
	jsonSeparators = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, ',': true, ':': true}
	jsonStructure  = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true}
)

func skipSeparators(json string, i int) int {
	for i < len(json) && jsonSeparators[json[i]] {
		i++
	}
	return i
}

// skipString returns where the string whose quote is at start ends.
func skipString(json string, start int) int {
	for i := start + 1; ; i++ {
		next := strings.IndexByte(json[i:], '"')
		if next < 0 {
			return len(json)
		}
		i += next
		backslashes := 0
		for json[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}

// skipValue returns where the value at start ends, which is always after start.
func skipValue(json string, start int) int {
	i := start + 1
	if json[start] == '"' {
		return skipString(json, start)
	}
	if json[start] != '{' && json[start] != '[' {
		for i < len(json) && !jsonSeparators[json[i]] && !jsonStructure[json[i]] {
			i++
		}
		return i
	}
	for depth := 1; i < len(json) && depth > 0; i++ {
		if !jsonStructure[json[i]] {
			continue
		}
		switch json[i] {
		case '"':
			i = skipString(json, i) - 1
		case '{', '[':
			depth++
		default:
			depth--
		}
	}
	return i
}
