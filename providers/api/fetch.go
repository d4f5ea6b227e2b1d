package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
)

// target is where an event's object is fetched from, and where it goes.
type target struct {
	path       string
	header     http.Header
	item, into string
	// fetch, if set, takes the place of a GET of the path.
	fetch func(context.Context) (answer, error)
	// hidden, if set, fails if a 404 does not show that the object is deleted.
	hidden func(context.Context) error
}

// Event is an event whose object is to be fetched.
type Event struct {
	ID, Type, Tenant     string
	ObjectKind, ObjectID string
	Headers              http.Header
	Payload              []byte
	// Deleted is set by [Client.Refetch] if the object no longer exists.
	Deleted bool
}

// ErrNoObject marks an event whose object cannot be fetched, now or later.
var ErrNoObject = errors.New("the API has no object to fetch")

// UnusableError marks an event whose object cannot be fetched, and which is of no use without it.
// Stripe's thin events are like that: they hold only their object's address.
type UnusableError struct{ cause error }

func (e UnusableError) Error() string { return e.cause.Error() }

var objectPlaceholder = regexp.MustCompile(`^\{(id|kind|tenant|json:.+)\}$`)

func (c *Client) checkFetch() error {
	if c.api.Object == nil {
		if c.cfg.Provider == "stripe" || c.cfg.Provider == "shopify" {
			return nil
		}
		return setting.Invalid("api.object", `missing: on_stale: refetch needs the address of an event's object, as in object: {url: "/v1/orders/{id}", into: data}`)
	}
	object := *c.api.Object
	var err error
	object.URL, err = c.checkTemplate(object.URL, objectPlaceholder, "{id}, {kind}, {tenant} or {json:PATH}")
	if err != nil {
		return setting.Invalid("api.object.url", "%w", err)
	}
	if !placeholder.MatchString(object.URL) {
		return setting.Invalid("api.object.url", "would be the same for every object: put {id} in it")
	}
	object.Item, object.Into = providers.JSONPath(object.Item), providers.JSONPath(object.Into)
	c.api.Object = &object
	return nil
}

// fill puts values into a URL template. It escapes them, so that none can add a path segment or a query parameter.
func fill(template string, value func(name string) string) (filled string, whole bool) {
	whole = true
	filled = placeholder.ReplaceAllStringFunc(template, func(name string) string {
		text := value(name[1 : len(name)-1])
		whole = whole && strings.Trim(text, ".") != ""
		return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
	})
	return filled, whole
}

func (c *Client) target(event *Event) (target, error) {
	object := c.api.Object
	switch {
	case c.Tenant == "" && c.api.Tenant != "" && event.Tenant != "" && !strings.EqualFold(event.Tenant, c.api.Tenant):
		return target{}, fmt.Errorf("%w: the event is from %q, and api.key is for %q", ErrNoObject, event.Tenant, c.api.Tenant)
	case object == nil && c.cfg.Provider == "stripe":
		return c.stripeTarget(event)
	case object == nil:
		return c.shopifyTarget(event)
	case event.ObjectKind == "event" && event.ObjectID == event.ID, !gjson.ValidBytes(event.Payload):
		return target{}, fmt.Errorf("%w: the event has no object, or is not JSON", ErrNoObject)
	}
	path, whole := fill(object.URL, func(name string) string {
		if strings.HasPrefix(name, "json:") {
			return gjson.GetBytes(event.Payload, providers.JSONPath(name)).String()
		}
		return map[string]string{"id": event.ObjectID, "kind": event.ObjectKind, "tenant": event.Tenant}[name]
	})
	if !whole {
		return target{}, fmt.Errorf("%w: the event lacks a value for api.object.url", ErrNoObject)
	}
	return target{path: path, item: object.Item, into: object.Into}, nil
}

// Refetch replaces the object in an event with the one that the API has now, and removes the
// signatures, which no longer match. A failed request gives an [*Error]. See also [ErrNoObject]
// and [UnusableError].
func (c *Client) Refetch(ctx context.Context, event *Event) error {
	err := c.refetch(ctx, event)
	if errors.Is(err, ErrNoObject) && c.cfg.Provider == "stripe" && gjson.GetBytes(event.Payload, "related_object.url").Exists() {
		return UnusableError{err}
	}
	return err
}

func (c *Client) refetch(ctx context.Context, event *Event) error {
	t, err := c.target(event)
	if err != nil {
		return err
	}
	if t.fetch == nil {
		t.fetch = func(ctx context.Context) (answer, error) { return c.get(ctx, c.at(t.path), t.header) }
	}
	fetched, err := t.fetch(ctx)
	if isGone(err) && t.hidden != nil {
		if doubt := t.hidden(ctx); doubt != nil {
			return doubt
		}
	}
	failed, _ := errors.AsType[*Error](err)
	object := within(fetched.Result, t.item)
	isStripe := c.cfg.Provider == "stripe"
	switch gone := isGone(err); {
	case failed != nil && isStripe && failed.Code == "account_invalid": // a connected account has left, for good
		return fmt.Errorf("%w: %s", ErrNoObject, err.Error())
	// Stripe answers 404 to an address that it does not know, too.
	case gone && (!isStripe || failed.Code == "resource_missing" || failed.Code == "not_found"), isStripe && object.Get("deleted").Bool():
		// Keep the last known state, and mark it as deleted for code that reads only the body.
		event.Deleted, object.Raw, t.into = true, "true", strings.TrimPrefix(t.into+".deleted", ".")
	case err != nil:
		return err
	case !object.IsObject():
		return fmt.Errorf("GET %s: the answer has no object at %q: check api.object.item", fetched.url.EscapedPath(), t.item)
	}
	event.Payload, err = place(event.Payload, t.into, object.Raw)
	if err != nil {
		return err
	}
	dropSignatures(event.Headers)
	return nil
}
