package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

const (
	scopesQuery        = "{ currentAppInstallation { accessScopes { handle } } }"
	subscriptionsQuery = "query($after: String) { list: webhookSubscriptions(first: 250, after: $after) { nodes { topic uri } pageInfo { hasNextPage endCursor } } }"
	// Shopify stops paging at 25,000 objects, so a longer list is searched again from where it had come.
	objectsInSearch = 24_000
)

// listQuery asks only for IDs and times. Nearly all that changed has arrived by webhook, and the rest is fetched one by one.
func (k shopifyKind) listQuery() string {
	return fmt.Sprintf("query($search: String, $after: String) { list: %s(first: 250, after: $after, query: $search, sortKey: UPDATED_AT) "+
		"{ nodes { id updatedAt } pageInfo { hasNextPage endCursor } } }", k.list)
}

// graphQLTopics returns the topics of the subscriptions that deliver to this source.
func (c *Client) graphQLTopics(ctx context.Context, q *Query) (topics []string, err error) {
	known := slices.Concat(c.Reconcile.Subscriptions, q.Subscriptions)
	err = c.connection(ctx, q, subscriptionsQuery, graphQLVariables{}, func(subscriptions []gjson.Result) error {
		for _, subscription := range c.ours(q, subscriptions, "uri") {
			topics = append(topics, webhookTopic(subscription.Get("topic").Str, known))
		}
		return nil
	})
	return topics, err
}

// webhookTopic turns a topic's enum, such as ORDERS_PARTIALLY_FULFILLED, into its name. The enum does not show where the
// slash goes, so a name that is known already comes first.
func webhookTopic(enum string, known []string) string {
	flat := strings.ToLower(enum)
	for _, topic := range known {
		if strings.ReplaceAll(topic, "/", "_") == flat {
			return topic
		}
	}
	for kind := range shopifyKinds {
		if action, found := strings.CutPrefix(flat, kind+"_"); found && !strings.Contains(action, "marketing_consent") {
			return kind + "/" + action
		}
	}
	if slash := strings.LastIndexByte(flat, '_'); slash > 0 {
		return flat[:slash] + "/" + flat[slash+1:]
	}
	return flat
}

// graphQLSnapshots lists the objects of a kind that changed in the window.
func (c *Client) graphQLSnapshots(ctx context.Context, q *Query, kind shopifyKind, l *list, yield Yield) error {
	// lastPage has the objects at the end of each search, which the next search lists again.
	lastPage := map[string]bool{}
	for from := q.From; ; {
		search := fmt.Sprintf("updated_at:>='%s' updated_at:<'%s'", from.UTC().Format(time.RFC3339), q.To.UTC().Format(time.RFC3339))
		listed, reached := 0, from
		err := c.connection(ctx, q, kind.listQuery(), graphQLVariables{Search: search}, func(nodes []gjson.Result) error {
			var found []Found
			var times []time.Time
			for _, node := range nodes {
				one, err := c.listedObject(q, kind, l, node)
				if err != nil {
					return err
				}
				updated, _ := providers.ParseTime(node.Get("updatedAt").Str)
				if !updated.Before(q.To) {
					continue // it has changed again, and is in the next window
				}
				times = append(times, updated)
				if !lastPage[node.Raw] {
					found = append(found, one)
				}
			}
			// The search's index can lag, so an object that has changed again shows a later time than its place in
			// the list. A search from that time would skip others, so only the page's earliest time counts as reached.
			if len(times) > 0 {
				reached = slices.MinFunc(times, time.Time.Compare)
			}
			if err := yield(found, q.share(reached)); err != nil {
				return err
			}
			listed += len(nodes)
			if listed >= objectsInSearch && reached.After(from) {
				for _, node := range nodes {
					lastPage[node.Raw] = true
				}
				return errEnough
			}
			return nil
		})
		if !errors.Is(err, errEnough) {
			return err
		}
		from = reached
	}
}

func (c *Client) listedObject(q *Query, kind shopifyKind, l *list, node gjson.Result) (Found, error) {
	id := appendNumericID(nil, node.Get("id"))
	event, err := c.snapshot(l, gjson.Parse(fmt.Sprintf(`{"id":%s,"admin_graphql_api_id":%s,"updated_at":%s}`, id, node.Get("id").Raw, node.Get("updatedAt").Raw)))
	return Found{Event: event, Load: func(ctx context.Context) (schemas.Event, error) {
		object, err := c.patiently(ctx, q, func() (answer, error) { return c.shopifyObject(ctx, kind, string(id)) })
		if isGone(err) {
			return schemas.Event{}, ErrGone
		} else if err != nil {
			return schemas.Event{}, err
		}
		return c.snapshot(l, object.Result)
	}}, err
}
