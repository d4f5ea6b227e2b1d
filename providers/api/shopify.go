package api

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
)

// The values of api.protocol. REST gives objects in the very shape of webhooks, but new public apps may not use it.
const (
	protocolREST    = "rest"
	protocolGraphQL = "graphql"
)

// shopifyOrderAge is how old an order can be before Shopify hides it from an app without read_all_orders.
const shopifyOrderAge = 60 * day

func (c *Client) shopifyPath(rest string) string {
	return "/admin/api/" + url.PathEscape(c.api.Version) + "/" + rest
}

func (c *Client) checkProtocol() error {
	switch {
	case c.cfg.Provider != "shopify" && c.api.Protocol != "":
		return setting.Invalid("api.protocol", "applies to provider: shopify only: remove it")
	case c.cfg.Provider == "shopify" && c.api.Protocol != protocolREST && c.api.Protocol != protocolGraphQL:
		return setting.Invalid("api.protocol", "write graphql or rest")
	}
	return nil
}

func (c *Client) checkShopify() error {
	for _, kind := range c.Reconcile.Objects {
		if shopifyKinds[kind].list == "" {
			return setting.Invalid("reconcile.objects", "choose from [customers draft_orders orders products], and describe any other in reconcile.lists")
		}
	}
	return nil
}

func (c *Client) planShopify(ctx context.Context, q *Query) (plan Plan, err error) {
	present, err := c.shopifyTopics(ctx, q)
	if err != nil {
		return plan, err
	}
	plan.Subscriptions = c.Reconcile.Subscriptions
	if plan.Subscriptions == nil {
		plan.Subscriptions = distinct(slices.Concat(q.Subscriptions, present))
	}
	plan.Deleted = slices.DeleteFunc(slices.Clone(plan.Subscriptions), func(topic string) bool { return slices.Contains(present, topic) })

	kinds := c.Reconcile.Objects
	if kinds == nil {
		// A deleted subscription's objects are the very ones that are being missed.
		for _, topic := range slices.Concat(plan.Subscriptions, present) {
			if kind, _, _ := strings.Cut(topic, "/"); shopifyKinds[kind].list != "" {
				kinds = append(kinds, kind)
			}
		}
	}
	plan.Listings = c.listings(q, c.lists)
	for _, kind := range distinct(kinds) {
		listings, err := c.shopifyListings(q, kind)
		if err != nil {
			return plan, err
		}
		plan.Listings = append(plan.Listings, listings...)
	}
	if len(kinds)+len(c.lists) == 0 {
		plan.Doubt = errors.New("the shop lists no subscription of this source to orders, products or customers, as when they are declared " +
			"in the app's TOML: name the objects in reconcile.objects")
	}
	if slices.Contains(kinds, "orders") {
		plan.Caveat = c.ordersCaveat(ctx, q)
	}
	return plan, nil
}

// shopifyTopics returns the topics of the subscriptions that deliver to this source.
func (c *Client) shopifyTopics(ctx context.Context, q *Query) (topics []string, err error) {
	if c.api.Protocol == protocolGraphQL {
		return c.graphQLTopics(ctx, q)
	}
	subscriptions, err := c.all(ctx, q, c.shopifyPath("webhooks.json?limit=250"), "webhooks", byLink)
	for _, subscription := range c.ours(q, subscriptions, "address") {
		topics = append(topics, subscription.Get("topic").Str)
	}
	return topics, err
}

// shopifyListings returns the listing of one kind, unless the query leaves it out.
func (c *Client) shopifyListings(q *Query, kind string) ([]Listing, error) {
	path := kind + ".json?limit=250&updated_at_min={since}&updated_at_max={until}"
	if kind == "orders" { // or closed ones are left out
		path += "&status=any"
	}
	l, err := c.newList(providers.ListConfig{URL: c.shopifyPath(path), Items: kind, Paging: "link", Type: kind + "/snapshot"}, "reconcile.")
	switch {
	case err != nil || !q.wants(l.Type):
		return nil, err
	case c.api.Protocol == protocolREST:
		return c.listings(q, []*list{l}), nil
	}
	return []Listing{func(ctx context.Context, yield Yield) error {
		return c.graphQLSnapshots(ctx, q, shopifyKinds[kind], l, yield)
	}}, nil
}

func (c *Client) ordersCaveat(ctx context.Context, q *Query) string {
	scopes, err := c.patiently(ctx, q, func() (answer, error) { return c.shopifyScopes(ctx) })
	switch {
	case err != nil:
		return fmt.Sprintf("The app's scopes could not be read, so orders over 60 days old may not have been checked (%v).", err)
	case !seesAllOrders(scopes):
		return "Orders over 60 days old were not checked, since Shopify hides them: give the app the scope read_all_orders."
	}
	return ""
}

// shopifyScopes returns the app's scopes as a JSON array.
func (c *Client) shopifyScopes(ctx context.Context) (scopes answer, err error) {
	if c.api.Protocol == protocolREST {
		scopes, err = c.get(ctx, c.at("/admin/oauth/access_scopes.json"), nil)
		scopes.Result = scopes.Get("access_scopes.#.handle")
		return scopes, err
	}
	scopes, err = c.graphQL(ctx, scopesQuery, graphQLVariables{})
	scopes.Result = scopes.Get("data.currentAppInstallation.accessScopes.#.handle")
	return scopes, err
}

func seesAllOrders(scopes answer) bool {
	return slices.ContainsFunc(scopes.Array(), func(scope gjson.Result) bool { return scope.Str == "read_all_orders" })
}

func (c *Client) shopifyTarget(event *Event) (target, error) {
	name, action, _ := strings.Cut(event.Type, "/")
	kind, known := shopifyKinds[name]
	id := gjson.GetBytes(event.Payload, "id").String()
	// An edit and a privacy request are about the object, and do not hold it.
	if !known || id == "" || slices.Contains([]string{"edited", "redact", "data_request"}, action) {
		return target{}, fmt.Errorf("%w for %s", ErrNoObject, event.Type)
	}
	t := target{path: c.shopifyPath(name + "/" + url.PathEscape(id) + ".json"), item: strings.TrimSuffix(name, "s")}
	if version := event.Headers.Get("X-Shopify-Api-Version"); version != "" && c.cfg.API.Version == "" {
		t.path = strings.Replace(t.path, url.PathEscape(c.api.Version), url.PathEscape(version), 1)
	}
	if c.api.Protocol == protocolGraphQL {
		t = target{fetch: func(ctx context.Context) (answer, error) { return c.shopifyObject(ctx, kind, id) }}
	}
	// A subscription's include_fields can leave out the order's age.
	created, dated := providers.ParseTime(gjson.GetBytes(event.Payload, "created_at").Str)
	if name == "orders" && action != "delete" && (!dated || time.Since(created) > shopifyOrderAge) {
		t.hidden = c.checkOldOrdersShow
	}
	return t, nil
}

// checkOldOrdersShow returns nil only if an old order that is not found must be deleted.
func (c *Client) checkOldOrdersShow(ctx context.Context) error {
	scopes, err := c.shopifyScopes(ctx)
	if failed, is := errors.AsType[*Error](err); is && failed.Temporary() || seesAllOrders(scopes) {
		return err
	}
	return fmt.Errorf("%w: the order is either deleted, or hidden for being over 60 days old: give the app the scope read_all_orders", ErrNoObject)
}
