package console

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/sinks/analytics"
)

// privateNames are the JSON names of fields that can hold a payload, a header or an answer. An error is
// among them, since a handler's or a filter's can quote the payload.
var privateNames = []string{"payload", "body", "header", "headers", "response", "answer", "error", "detail"}

// isPrivate reports whether a viewer must not see a field. It goes by the name, or the name's last word,
// so that it covers a new type unasked. A field of another name can have the tag private:"true".
func isPrivate(field reflect.StructField) bool {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	lastWord := name[strings.LastIndex(name, "_")+1:]
	return slices.Contains(privateNames, lastWord) || field.Tag.Get("private") == "true"
}

// hideFromViewer is the last step before an answer is encoded as JSON.
func hideFromViewer(ctx huma.Context, _ string, answer any) (any, error) {
	_, isRefusal := answer.(*huma.ErrorModel)
	if isRefusal || answer == nil || operator(ctx.Context()).seesPayloads() {
		return answer, nil
	}
	return viewersCopy(reflect.ValueOf(answer), false).Interface(), nil
}

// viewersCopy returns a value less its private text. It leaves the original alone, which other requests may share.
func viewersCopy(original reflect.Value, private bool) reflect.Value {
	copied := reflect.New(original.Type()).Elem()
	if original.IsZero() {
		return copied
	}
	copied.Set(original)
	switch original.Kind() {
	case reflect.String:
		if private {
			copied.SetString(viewersText(original.String()))
		}
	case reflect.Pointer:
		copied.Set(viewersCopy(original.Elem(), private).Addr())
	case reflect.Interface:
		copied.Set(viewersCopy(original.Elem(), private))
	case reflect.Slice:
		copied.Set(reflect.MakeSlice(original.Type(), 0, 0))
		for i := 0; !private && i < original.Len(); i++ {
			copied.Set(reflect.Append(copied, viewersCopy(original.Index(i), false)))
		}
	case reflect.Map:
		copied.Set(reflect.MakeMap(original.Type()))
		for entry := original.MapRange(); !private && entry.Next(); {
			copied.SetMapIndex(entry.Key(), viewersCopy(entry.Value(), false))
		}
	case reflect.Struct:
		if !hasOwnWords(original) {
			hideFields(copied, private)
		}
	}
	return copied
}

func hideFields(structure reflect.Value, private bool) {
	for field, value := range structure.Fields() {
		switch {
		case field.IsExported():
			value.Set(viewersCopy(value, private || isPrivate(field)))
		case field.Anonymous && value.Kind() == reflect.Struct: // its exported fields are encoded
			hideFields(value, private)
		}
	}
}

// hasOwnWords is true of the structs whose detail hookline wrote itself: a change, and the ingress's reason for a refusal.
func hasOwnWords(structure reflect.Value) bool {
	switch value := structure.Interface().(type) {
	case analytics.ChangeRow:
		return true
	case analytics.Verdict:
		return value.Processor == ""
	}
	return false
}

// hiddenText stands in for private text, so that a viewer can tell that there is some.
const hiddenText = "[hidden from viewers]"

var httpStatus = regexp.MustCompile(`^HTTP [1-5]\d\d\b`)

// viewersText keeps only the status that an HTTP handler's error starts with.
func viewersText(text string) string {
	if text == "" {
		return ""
	}
	if status := httpStatus.FindString(text); status != "" {
		return status
	}
	return hiddenText
}
