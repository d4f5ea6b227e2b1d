package api

import (
	"context"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// graphQLVariables are those that any of the queries has. Values travel here, and never in a query's text.
type graphQLVariables struct {
	ID     string `json:"id,omitempty"`
	Search string `json:"search,omitempty"`
	After  string `json:"after,omitempty"`
}

// graphQL makes one query of Shopify's Admin API, which tells of most failures with a 200. An answer that it returns may
// still lack the fields that the app may not read: see [answer.denied].
func (c *Client) graphQL(ctx context.Context, query string, variables graphQLVariables) (answer, error) {
	body, err := json.Marshal(struct {
		Query     string           `json:"query"`
		Variables graphQLVariables `json:"variables"`
	}{query, variables})
	if err != nil {
		return answer{}, err
	}
	got, err := c.send(ctx, c.at(c.shopifyPath("graphql.json")), http.Header{"Content-Type": {"application/json"}}, body)
	if err != nil {
		return answer{}, err
	}
	for _, failure := range got.Get("errors").Array() {
		why := "the API answered " + failure.Get("message").Str
		switch code := failure.Get("extensions.code").Str; {
		case code == "THROTTLED":
			return answer{}, c.failed(got.exchange, Error{Throttled: true, After: timeToAfford(got.Get("extensions.cost"))}, why)
		case code == "INTERNAL_SERVER_ERROR":
			return answer{}, c.failed(got.exchange, Error{Status: http.StatusInternalServerError}, why)
		case code != "ACCESS_DENIED":
			return answer{}, c.failed(got.exchange, Error{Status: http.StatusBadRequest}, why+": check api.version")
		case !got.Get("data." + failure.Get("path.0").Str).IsObject():
			return answer{}, c.failed(got.exchange, Error{Status: http.StatusForbidden}, why+": check the app's scopes")
		}
	}
	if !got.Get("data").IsObject() {
		return answer{}, c.failed(got.exchange, Error{}, "the answer has no data: check api.url")
	}
	return got, nil
}

// timeToAfford is how long the shop's bucket of points takes to hold a query's cost.
func timeToAfford(cost gjson.Result) time.Duration {
	lacking := cost.Get("requestedQueryCost").Float() - cost.Get("throttleStatus.currentlyAvailable").Float()
	seconds := math.Ceil(lacking / max(cost.Get("throttleStatus.restoreRate").Float(), 1))
	return time.Duration(min(max(seconds, 0), time.Minute.Seconds())) * time.Second
}

// denied reports whether the field at a path of names is null because the app may not read it. Indexes in lists are left out of the path.
func (a answer) denied(path []string) bool {
	return slices.ContainsFunc(a.Get("errors.#.path").Array(), func(at gjson.Result) bool {
		var names []string
		for _, step := range at.Array() {
			if step.Type == gjson.String {
				names = append(names, step.Str)
			}
		}
		return len(names) >= len(path) && slices.Equal(names[:len(path)], path)
	})
}

// nextCursor returns the cursor after a page of a connection, or "" after the last.
func (c *Client) nextCursor(got answer, connection gjson.Result, cursor string) (string, error) {
	more, next := connection.Get("pageInfo.hasNextPage"), connection.Get("pageInfo.endCursor").Str
	switch {
	case more.Type == gjson.False && connection.Get("nodes").IsArray():
		return "", nil
	case next == "" || next == cursor:
		return "", c.failed(got.exchange, Error{Status: http.StatusOK}, "a page neither ends the list nor leads on")
	}
	return next, nil
}

// connection visits each page of a query whose connection has the alias "list".
func (c *Client) connection(ctx context.Context, q *Query, query string, variables graphQLVariables, visit func([]gjson.Result) error) error {
	for {
		q.pages++
		got, err := c.patiently(ctx, q, func() (answer, error) { return c.graphQL(ctx, query, variables) })
		if err != nil {
			return err
		}
		list := got.Get("data.list")
		if err := visit(list.Get("nodes").Array()); err != nil {
			return err
		}
		variables.After, err = c.nextCursor(got, list, variables.After)
		if variables.After == "" {
			return err
		}
	}
}
