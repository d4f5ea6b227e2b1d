package fakeapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// shopifyPagingLimit is how far Shopify pages into one list.
const shopifyPagingLimit = 25_000

// graphQLRun answers one query from JSON documents that have the schema's field names. An array that is asked for with
// "first" is a connection, and the string "DENIED" stands for a field that the app may not read.
type graphQLRun struct {
	variables map[string]string
	errors    []string
}

func (s *Shopify) graphQL(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query     string
		Variables map[string]string
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	document, unparsed := parser.ParseQuery(&ast.Source{Input: request.Query})
	if err != nil || unparsed != nil {
		Answer(w, http.StatusOK, `{"errors":[{"message":"syntax error"}]}`)
		return
	}
	run := graphQLRun{variables: request.Variables}
	data := run.object(gjson.Parse(s.root(request.Variables)), document.Operations[0].SelectionSet, nil)
	if run.errors == nil {
		fmt.Fprintf(w, `{"data":%s}`, data)
		return
	}
	fmt.Fprintf(w, `{"data":%s,"errors":[%s]}`, data, strings.Join(run.errors, ","))
}

var updatedBetween = regexp.MustCompile(`^updated_at:>='(.+)' updated_at:<'(.+)'$`)

// root is the document of the schema's query type.
func (s *Shopify) root(variables map[string]string) string {
	var subscriptions, listed []string
	for _, topic := range s.topics {
		subscriptions = append(subscriptions, fmt.Sprintf(`{"topic":%q,"uri":%q}`, strings.ToUpper(strings.ReplaceAll(topic, "/", "_")), s.address))
	}
	if bounds := updatedBetween.FindStringSubmatch(variables["search"]); bounds != nil {
		from, _ := time.Parse(time.RFC3339, bounds[1])
		to, _ := time.Parse(time.RFC3339, bounds[2])
		byUpdate := func(a, b ShopifyOrder) int { return cmp.Or(a.indexed().Compare(b.indexed()), a.ID-b.ID) }
		for _, order := range slices.SortedFunc(maps.Values(s.orders), byUpdate) {
			if !order.indexed().Before(from) && order.indexed().Before(to) {
				listed = append(listed, order.node())
			}
		}
	}
	one := "null"
	if order, found := s.orders[number(strings.TrimPrefix(variables["id"], "gid://shopify/Order/"), 0)]; found {
		one = order.node()
	}
	return fmt.Sprintf(`{"order":%s,"currentAppInstallation":{"accessScopes":%s},"webhookSubscriptions":[%s],"orders":[%s]}`,
		one, s.scopeList(), strings.Join(subscriptions, ","), strings.Join(listed, ","))
}

func (o ShopifyOrder) indexed() time.Time { return o.Updated.Add(-o.Lag) }

func (o ShopifyOrder) node() string {
	return fmt.Sprintf(`{"id":"gid://shopify/Order/%d","updatedAt":%q%s}`, o.ID, o.Updated.UTC().Format(time.RFC3339), o.Fields)
}

func (g *graphQLRun) object(object gjson.Result, selections ast.SelectionSet, at []string) string {
	var members []string
	for _, selection := range selections {
		field, _ := selection.(*ast.Field) // the client sends no fragments
		path := append(slices.Clip(at), fmt.Sprintf("%q", field.Alias))
		value := object.Get(field.Name)
		if first := field.Arguments.ForName("first"); first != nil {
			value = g.page(value.Array(), number(first.Value.Raw, 0))
		}
		members = append(members, fmt.Sprintf("%q:%s", field.Alias, g.value(value, field.SelectionSet, path)))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (g *graphQLRun) value(value gjson.Result, selections ast.SelectionSet, at []string) string {
	switch {
	case value.Str == "DENIED":
		g.errors = append(g.errors, fmt.Sprintf(`{"message":"Access denied","path":[%s],"extensions":{"code":"ACCESS_DENIED"}}`, strings.Join(at, ",")))
		return "null"
	case value.Type == gjson.Null:
		return "null"
	case selections == nil:
		return value.Raw
	case value.IsArray():
		var items []string
		for i, item := range value.Array() {
			items = append(items, g.value(item, selections, append(slices.Clip(at), fmt.Sprint(i))))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return g.object(value, selections, at)
}

func (g *graphQLRun) page(all []gjson.Result, size int) gjson.Result {
	from := number(g.variables["after"], 0)
	if from >= shopifyPagingLimit {
		g.errors = append(g.errors, `{"message":"Platform limit for pagination exceeded"}`)
	}
	to := min(from+size, len(all))
	var nodes []string
	for _, node := range all[from:to] {
		nodes = append(nodes, node.Raw)
	}
	return gjson.Parse(fmt.Sprintf(`{"nodes":[%s],"pageInfo":{"hasNextPage":%t,"endCursor":"%d"}}`, strings.Join(nodes, ","), to < len(all), to))
}
