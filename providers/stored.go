package providers

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/schemas"
)

// reopen gives a stored event the form that it had when it was described.
func (d Describer) reopen(e *schemas.Event) *item {
	r := &Request{Method: http.MethodPost, Header: make(http.Header, len(e.Headers)), Body: e.Payload}
	for _, header := range e.Headers {
		r.Header[header.Name] = []string{header.Value}
	}
	it := &item{Event: &schemas.Event{ReceivedAt: e.ReceivedAt, Payload: e.Payload}, r: r, json: r.text(), envelope: r.text()}
	if !isJSON(it.json) {
		it.json = ""
		if field := d.source.preset.payloadField; field != "" {
			it.json = readForm(r.text()).Get(field)
		}
		it.envelope = it.json
	} else if d.split != nil {
		if parts := d.split(it.json); parts != nil {
			for only := range parts {
				it.json = only.item
				break
			}
		}
	}
	return it
}

// Redescribe works out a stored event's version again, and whether it is thin. Unlike the event's record, the result
// has a stage and a facet even if the version is not known.
func (d Describer) Redescribe(e *schemas.Event) (version schemas.Version, thin bool) {
	it := d.reopen(e)
	d.source.applyRules(it)
	if len(e.Payload) == 0 {
		it.Version = schemas.Version{Stage: stageOf(e.Type, e.ObjectKind)}
	}
	return it.Version, it.Thin
}

// Fields reads many fields of stored events, with one pass over the JSON for all of them.
type Fields struct {
	choices [][]numberedSelector
	tree    pathTree
	paths   int
}

type numberedSelector struct {
	selector
	// steps is nil unless the selector is a JSON path, whose number in the tree is number.
	steps  []string
	number int
}

// Add takes a field as the config writes one. Fields are numbered from 0, in the order in which they are added.
func (f *Fields) Add(text string) error {
	if len(splitOutsideBraces(text, " + ")) > 1 {
		return errors.New("fields cannot be joined with + here: give each a column")
	}
	selectors, err := parseChoice(text)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(selectors.fields(), func(one field) bool { return one.place == inQuery }) {
		return errors.New("the URL's query is not stored, so it cannot be read")
	}
	var numbered []numberedSelector
	for _, s := range selectors {
		if s.filters.has(hmacFilter) {
			return fmt.Errorf("the transform %s is only for handshakes", hmacFilter)
		}
		one := numberedSelector{selector: s}
		if s.place == inJSON && s.computed == nil {
			one.steps, one.number = pathSteps(s.name), f.paths
			f.tree.add(one.steps, one.number)
			f.paths++
		}
		numbered = append(numbered, one)
	}
	f.choices = append(f.choices, numbered)
	return nil
}

// Found is what one event has for some [Fields].
type Found struct {
	fields  *Fields
	item    *item
	matches []pathMatch
}

// Find makes the pass over an event's JSON.
func (f *Fields) Find(source Describer, e *schemas.Event) *Found {
	it := source.reopen(e)
	matches := make([]pathMatch, f.paths)
	f.tree.walk(it.json, skipSeparators(it.json, 0), matches)
	return &Found{fields: f, item: it, matches: matches}
}

// Value returns the field with that number, which shares the payload's memory. One that is missing is a null. One
// that is not a piece of the JSON, such as a header or a filter's result, is a string with no Raw.
func (f *Found) Value(number int) (chosen gjson.Result) {
	choice := f.fields.choices[number]
	for i := range choice {
		value := choice[i].value(f.item, f.matches)
		if value.Type != gjson.Null {
			chosen = value
		}
		if plain(value) != "" {
			break
		}
	}
	return chosen
}

func (s *numberedSelector) value(it *item, matches []pathMatch) gjson.Result {
	var text string
	if s.steps == nil {
		text, _ = s.read(it, plain)
	} else {
		match := matches[s.number]
		if match.items != nil {
			match.raw = "[" + strings.Join(match.items, ",") + "]"
		}
		value := gjson.Parse(match.raw)
		if len(s.filters) == 0 {
			return value
		}
		text = s.filters.apply(plain(value), it.r)
	}
	if text == "" {
		return gjson.Result{}
	}
	return gjson.Result{Type: gjson.String, Str: text}
}

// Uses reports whether the field with that number reads the JSON at a path, a part of it, or a value that holds it.
// In the path, * stands for any item of an array, or any key.
func (f *Fields) Uses(number int, path []string) bool {
	return slices.ContainsFunc(f.choices[number], func(s numberedSelector) bool {
		if s.steps == nil {
			return false
		}
		shared := min(len(s.steps), len(path))
		return slices.EqualFunc(s.steps[:shared], path[:shared], func(step, key string) bool {
			return step == key || key == eachItem || step == eachItem && isDigits(key)
		})
	})
}
