package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// nodesInPage keeps an order's query under half of the 1,000 points that one may cost.
const nodesInPage = 50

// objectQuery asks for one object, with each field under its webhook's name.
func (k shopifyKind) objectQuery() string {
	variables := "$id: ID!"
	if k.pagedField() != "" {
		variables += ", $after: String"
	}
	return fmt.Sprintf("query(%s) { object: %s(id: $id) %s }", variables, k.query, selection(k.fields))
}

func (k shopifyKind) pagedField() string {
	for _, field := range k.fields {
		if field.conversion == paged {
			return field.name
		}
	}
	return ""
}

func selection(fields []shopifyField) string {
	var text strings.Builder
	text.WriteString("{")
	for _, field := range fields {
		fmt.Fprintf(&text, " %s: %s", field.name, strings.ReplaceAll(field.path, ".", " { "))
		if field.conversion == nested {
			text.WriteString(" " + selection(field.fields))
		}
		if field.conversion == paged {
			fmt.Fprintf(&text, "(first: %d, after: $after) { nodes %s pageInfo { hasNextPage endCursor } }", nodesInPage, selection(field.fields))
		}
		text.WriteString(strings.Repeat(" }", strings.Count(field.path, ".")))
	}
	return text.String() + " }"
}

// shopifyObject fetches an object through GraphQL, and returns it in the shape of a webhook. If the shop has no such
// object, its error is that of a 404.
func (c *Client) shopifyObject(ctx context.Context, kind shopifyKind, id string) (answer, error) {
	variables := graphQLVariables{ID: "gid://shopify/" + kind.typeName + "/" + id}
	var object webhookShape
	var updated string
	for {
		got, err := c.graphQL(ctx, kind.objectQuery(), variables)
		if err != nil {
			return answer{}, err
		}
		page := got.Get("data.object")
		switch {
		case page.Raw == "null":
			return answer{}, c.failed(got.exchange, Error{Status: http.StatusNotFound}, "the shop has no such object")
		case !page.IsObject():
			return answer{}, c.failed(got.exchange, Error{}, "the answer has no object")
		case updated != "" && page.Get("updated_at").Str != updated:
			return answer{}, c.failed(got.exchange, Error{}, "the object changed between two of its pages")
		}
		object.answer, updated = got, page.Get("updated_at").Str
		if name := kind.pagedField(); name != "" {
			object.nodes = append(object.nodes, page.Get(name+".nodes").Array()...)
			variables.After, err = c.nextCursor(got, page.Get(name), variables.After)
		}
		if err != nil || variables.After == "" {
			got.Result = gjson.ParseBytes(object.appendObject(nil, page, kind.fields, []string{"object"}))
			return got, err
		}
	}
}

// webhookShape writes an answer's object as a webhook has it.
type webhookShape struct {
	answer
	// nodes are those of all the pages of the object's connection.
	nodes []gjson.Result
}

// appendObject leaves out a field that the app may not read, since null would say that it has no value.
func (s webhookShape) appendObject(out []byte, object gjson.Result, fields []shopifyField, at []string) []byte {
	out = append(out, '{')
	for _, field := range fields {
		path := append(slices.Clip(at), field.name)
		value := object.Get(field.name)
		if _, rest, deeper := strings.Cut(field.path, "."); deeper {
			value = value.Get(rest)
		}
		if value.Type == gjson.Null && s.denied(path) {
			continue
		}
		if out[len(out)-1] != '{' {
			out = append(out, ',')
		}
		out = append(gjson.AppendJSONString(out, field.name), ':')
		out = s.appendValue(out, value, field, path)
	}
	return append(out, '}')
}

func (s webhookShape) appendValue(out []byte, value gjson.Result, field shopifyField, at []string) []byte {
	switch {
	case value.Type == gjson.Null:
		return append(out, "null"...)
	case field.conversion == lowerCase:
		return gjson.AppendJSONString(out, strings.ToLower(value.Str))
	case field.conversion == numericID:
		return appendNumericID(out, value)
	case field.conversion == joined:
		var items []string
		for _, item := range value.Array() {
			items = append(items, item.Str)
		}
		return gjson.AppendJSONString(out, strings.Join(items, ", "))
	case field.conversion == paged:
		return s.appendList(out, s.nodes, field.fields, append(at, "nodes"))
	case field.conversion == nested && value.IsArray():
		return s.appendList(out, value.Array(), field.fields, at)
	case field.conversion == nested:
		return s.appendObject(out, value, field.fields, at)
	}
	return append(out, value.Raw...)
}

func (s webhookShape) appendList(out []byte, items []gjson.Result, fields []shopifyField, at []string) []byte {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = s.appendObject(out, item, fields, at)
	}
	return append(out, ']')
}

// appendNumericID keeps a global ID that does not end in a number as it is.
func appendNumericID(out []byte, globalID gjson.Result) []byte {
	number := globalID.Str[strings.LastIndexByte(globalID.Str, '/')+1:]
	if number == "" || strings.Trim(number, "0123456789") != "" {
		return append(out, globalID.Raw...)
	}
	return append(out, number...)
}
