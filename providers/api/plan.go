package api

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/match"

	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/schemas"
)

// Query is what a run asks a provider for.
type Query struct {
	// From and To are whole seconds. From is in the window, and To is not.
	From, To time.Time
	// Types are globs that narrow the run.
	Types []string
	// Undelivered and AfterEvent are Stripe's. AfterEvent is left out of the result: see [Client.EventTime].
	Undelivered bool
	AfterEvent  string

	// IngressURL, if known, tells the source's own endpoint from others with the same path.
	IngressURL string
	// Subscriptions are the Shopify topics that the source had before.
	Subscriptions []string
	// Received gives the types that the source has stored, for a Stripe endpoint that cannot be found.
	Received func(context.Context) []string
	// Waiting is told of each wait before a request is tried again.
	Waiting func(time.Duration, error)

	// pages counts those that have been read.
	pages int
}

func (q *Query) wants(eventType string) bool { return len(q.Types) == 0 || matches(q.Types, eventType) }

func matches(globs []string, eventType string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return match.Match(eventType, glob) })
}

// share is how much of the window lies before t.
func (q *Query) share(t time.Time) float64 {
	return min(max(float64(t.Sub(q.From))/float64(q.To.Sub(q.From)), 0), 1)
}

// Found is an event that the provider lists.
type Found struct {
	schemas.Event
	// Load is set where the list has only the event's ID and type. It fetches the whole event, or fails with [ErrGone].
	Load func(context.Context) (schemas.Event, error)
}

// ErrGone marks an event that is listed and cannot be had.
var ErrGone = errors.New("the provider no longer has its payload")

// Yield takes a listing's next events, and the share of the listing that is done with them.
type Yield func(found []Found, done float64) error

// Listing reads one list over the whole window. Events come oldest first.
type Listing func(context.Context, Yield) error

// Plan is what a run has to read.
type Plan struct {
	Listings []Listing
	// Reads is how many requests a run makes of Stripe, if each listing has one page.
	Reads int
	// Doubt, if set, says why the listings may not cover all that the source receives. They are
	// worth reading, but the run is no success.
	Doubt error
	// Caveat, if set, is a sentence about what no run with this key can check.
	Caveat string
	// Subscriptions are the Shopify topics that the source should have, and Deleted those that it lacks.
	Subscriptions, Deleted []string
}

// Plan asks the provider what the source receives.
func (c *Client) Plan(ctx context.Context, q *Query) (Plan, error) {
	switch c.cfg.Provider {
	case "stripe":
		return c.planStripe(ctx, q)
	case "github":
		return c.planGitHub(ctx, q)
	case "shopify":
		return c.planShopify(ctx, q)
	}
	return Plan{Listings: c.listings(q, c.lists)}, nil
}

// Provider is the name of the source's preset.
func (c *Client) Provider() string { return c.cfg.Provider }

// Unfaceted reports whether all the versions of an object can be compared with one another.
func (c *Client) Unfaceted() bool {
	return c.cfg.Facet == "" && (c.cfg.Provider == "custom" || c.cfg.Provider == "shopify" && c.cfg.Object == "" || c.cfg.Version != "")
}

// Interval is the time between runs that make so many reads.
func (c *Client) Interval(reads int) time.Duration {
	const usual = 15 * time.Minute
	if c.cfg.Provider != "stripe" {
		return cmp.Or(c.Reconcile.Every, usual)
	}
	// Stripe allows 10,000 reads a month, and 500 more for each transaction. Quiet runs get 6,000 of them.
	const perRead = 30 * day / 6000
	return cmp.Or(c.Reconcile.Every, min(max(time.Duration(reads)*perRead, usual), day))
}

// publicURL is the source's address, or only its path if the ingress's is not known.
func (c *Client) publicURL(q *Query) string { return c.urlUnder(q, c.Source) }

func (c *Client) urlUnder(q *Query, name string) string {
	return strings.TrimRight(providers.TenantURL(c.cfg.URLUnder(q.IngressURL, c.Source, name), c.Tenant), "/")
}

// Names lists every name that the source has had, from the first to the current one.
func (c *Client) Names() []string { return append(slices.Clone(c.cfg.RenamedFrom), c.Source) }

// ours picks the endpoints, each with its URL at a path, that deliver to this source: those at its
// very address, or if that is not known, at its path on any host. Its earlier names count too.
func (c *Client) ours(q *Query, endpoints []gjson.Result, path string) (ours []gjson.Result) {
	names := c.Names()
	for _, endpoint := range endpoints {
		address, err := url.Parse(endpoint.Get(path).Str)
		if err != nil {
			continue
		}
		called := strings.TrimRight(address.Path, "/")
		isCalled := func(name string) bool {
			public := c.urlUnder(q, name)
			return strings.EqualFold(address.Scheme+"://"+address.Host+called, public) || strings.HasPrefix(public, "/") && strings.HasSuffix(called, public)
		}
		if slices.ContainsFunc(names, isCalled) {
			ours = append(ours, endpoint)
		}
	}
	return ours
}

// all reads a short list whole.
func (c *Client) all(ctx context.Context, q *Query, path, items string, next pager) (all []gjson.Result, err error) {
	err = c.pages(ctx, q, c.at(path), c.versionHeader(path), items, next, func(page []gjson.Result) error {
		all = append(all, page...)
		return nil
	})
	return all, err
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
