package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hookline/hookline/internal/setting"
)

// Value is a template of any JSON value. A string that is one whole expression keeps that expression's type.
type Value struct {
	// key is where the value is in the handler's section, for errors.
	key   string
	shape setting.Shape
	// text is a string's, number's or boolean's.
	text  *Text
	items []*Value
	keys  []string
}

// NewValue compiles the tree at a key of a handler's section, such as "body" or "args.0". Its errors
// are made by [setting.Invalid], and those of rendering start with the key too.
func NewValue(key string, tree setting.Tree) (*Value, error) {
	text, err := NewText(tree.Text, nil)
	if err != nil {
		return nil, setting.Invalid(key, "%w", err)
	}
	v := &Value{key: key, shape: tree.Shape, text: text, keys: tree.Keys}
	// YAML takes 01234 and +15550100 for numbers. JSON does not, and they are more likely a postcode and a phone number.
	if v.shape == setting.Number && !json.Valid([]byte(text.Fixed())) {
		v.shape = setting.String
	}
	var errs []error
	for i, item := range tree.Items {
		name := strconv.Itoa(i)
		if tree.Shape == setting.Mapping {
			name = tree.Keys[i]
		}
		if strings.Contains(name, "{{") {
			errs = append(errs, setting.Invalid(key, `a key cannot be a template: write the whole map as one expression, such as "{{ {event.type: 1} }}"`))
		}
		compiled, err := NewValue(key+"."+name, item)
		v.items, errs = append(v.items, compiled), append(errs, err)
	}
	return v, errors.Join(errs...)
}

// Render gives the value's type and text.
func (v *Value) Render(in *Input) (Result, error) {
	switch v.shape {
	case setting.Null:
		return Result{Kind: Null}, nil
	case setting.Number:
		return Result{Kind: Number, Text: v.text.Fixed()}, nil
	case setting.Bool:
		return Result{Kind: Bool, Text: v.text.Fixed()}, nil
	case setting.List, setting.Mapping:
		text, err := v.JSON(in)
		return Result{Kind: JSON, Text: string(text)}, err
	default:
		if whole, is := v.text.whole(); is {
			result, err := whole.render(in)
			return result, v.explain(err)
		}
		text, err := v.text.Render(in)
		return Result{Kind: String, Text: text}, v.explain(err)
	}
}

// usualJSONBytes is room for a few fields, which saves growing a buffer five times.
const usualJSONBytes = 256

// JSON gives the value as JSON. A list or mapping leaves out the optional values that are absent.
func (v *Value) JSON(in *Input) ([]byte, error) {
	out, _, err := v.appendJSON(make([]byte, 0, usualJSONBytes), in)
	return out, err
}

// appendJSON writes null for an optional value that is absent, and reports that it is.
func (v *Value) appendJSON(out []byte, in *Input) (longer []byte, isPresent bool, err error) {
	if v.shape == setting.List || v.shape == setting.Mapping {
		out, err = v.appendItems(out, in)
		return out, true, err
	}
	whole, isWhole := v.text.whole()
	if !isWhole {
		result, err := v.Render(in)
		return result.appendJSON(out), true, err
	}
	value, err := whole.eval(in)
	if err != nil {
		return nil, false, v.explain(err)
	}
	value, isPresent = present(value)
	out, err = in.appendJSON(out, value)
	return out, isPresent, v.explain(whole.explain(err))
}

func (v *Value) appendItems(out []byte, in *Input) ([]byte, error) {
	brackets := "[]"
	if v.shape == setting.Mapping {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, item := range v.items {
		var begun []byte
		if v.shape == setting.Mapping {
			begun = appendKey(out, v.keys[i])
		} else {
			begun = appendComma(out)
		}
		longer, isPresent, err := item.appendJSON(begun, in)
		if err != nil {
			return nil, err
		}
		if isPresent {
			out = longer
		}
	}
	return append(out, brackets[1]), nil
}

// explain names the value's key in an error. It returns nil for nil.
func (v *Value) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", v.key, err)
}
