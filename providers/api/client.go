// Package api calls the providers' own APIs: to list what a source should have received, and to
// fetch an object as it is now. All requests go through one function, which sends the key to the
// configured address only.
//
// This package is hookline's own: its API can change in any release.
package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookline/hookline/internal/pattern"
	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
)

const day = 24 * time.Hour

// Client is one source's API. It is safe for concurrent use.
type Client struct {
	Source string
	// Tenant is set for a client that [Tenants.Client] made.
	Tenant string
	// Reconcile has its defaults filled in, also for a source with no such section.
	Reconcile providers.ReconcileConfig

	cfg       providers.Config
	api       providers.APIConfig
	describer providers.Describer
	lists     []*list

	base    *url.URL
	http    *http.Client
	account *account
	// firstWait is the wait after a listing's first failed request. It doubles.
	firstWait time.Duration
}

// account is what all the clients of one address and login share.
type account struct {
	limiter *rate.Limiter
	grant   grant
}

// Purpose is what a client is opened for.
type Purpose int

// The purposes. Each checks its own keys.
const (
	ToList Purpose = iota
	ToFetch
	// ToCheck is for a client that only shows whether a tenant's api is valid.
	ToCheck
)

// Open reads a source from the config file, with its API key and without its signing secrets.
func Open(file *setting.File, source string, purpose Purpose) (*Client, error) {
	cfg, err := readSource(file, source, purpose)
	if err != nil {
		return nil, err
	}
	if cfg.Tenants != nil {
		return nil, fmt.Errorf("source %s has tenants: name one with --tenant", source)
	}
	c, err := newClient(source, cfg, purpose)
	return c, file.Locate("sources."+source, err)
}

func readSource(file *setting.File, source string, purpose Purpose) (cfg providers.Config, err error) {
	at := "sources." + source
	if !file.Has(at) {
		return cfg, fmt.Errorf("there is no source %q: the config has [%s]", source, setting.Choices(source, file.Keys("sources")))
	}
	err = file.DecodeUsed(at, &cfg, func(path []string) bool {
		if len(path) < 3 { // the source's own check would read its secrets
			return false
		}
		switch path[2] {
		case "secrets", "secret_files", "verify_token", "test_key", "auth", "reply":
			return false
		}
		if purpose == ToCheck && len(path) > 3 && path[2] == "api" && (path[3] == "headers" || strings.HasPrefix(path[3], "client_secret")) {
			return false
		}
		return path[2] != "reconcile" || purpose != ToFetch
	})
	return cfg, err
}

func newClient(source string, cfg providers.Config, purpose Purpose) (*Client, error) {
	if cfg.API == nil {
		return nil, setting.Invalid("api", `missing: to reconcile or refetch, add api: {key: "${API_KEY}"}, and its url unless the provider is stripe or github`)
	}
	c := &Client{Source: source, cfg: cfg, api: *cfg.API, firstWait: 500 * time.Millisecond}
	c.Reconcile.Defaults()
	if cfg.Reconcile != nil {
		c.Reconcile = *cfg.Reconcile
	}
	c.api.Key = setting.Secret(strings.TrimSpace(c.api.Key.Reveal()))
	if purpose == ToCheck && c.hasGrant() {
		c.api.ClientSecret, c.api.ClientSecretFile = "unread", "" // the process that checks a tenant need have neither
	}
	c.applyPreset()
	cfg.Items = "none" // an API gives events one by one
	var err error
	c.describer, err = providers.NewDescriber(source, cfg)
	if err != nil {
		return nil, err
	}
	if err := c.setAddress(); err != nil {
		return nil, err
	}
	if err := errors.Join(c.checkLogin(), c.checkProtocol()); err != nil {
		return nil, err
	}
	if purpose == ToFetch {
		return c, c.checkFetch()
	}
	if purpose == ToCheck && cfg.Reconcile == nil {
		return c, nil
	}
	return c, c.checkReconcile()
}

func (c *Client) applyPreset() {
	a, r := &c.api, &c.Reconcile
	switch c.cfg.Provider {
	case "stripe": // 10 a second leaves most of a sandbox's 25 to the account's other programs
		a.URL, a.Rate, r.Keeps = cmp.Or(a.URL, "https://api.stripe.com"), cmp.Or(a.Rate, 10), cmp.Or(r.Keeps, 30*day)
	case "github": // it allows 15 a second
		a.URL, a.Rate = cmp.Or(a.URL, "https://api.github.com"), cmp.Or(a.Rate, 10)
		if strings.HasSuffix(strings.TrimRight(a.URL, "/"), "/api/v3") { // Enterprise Server
			r.Keeps = cmp.Or(r.Keeps, 7*day)
		}
		r.Keeps = cmp.Or(r.Keeps, 3*day)
	case "shopify": // its bucket refills at 2 a second
		a.Auth, a.Rate, a.Version = cmp.Or(a.Auth, "header:X-Shopify-Access-Token"), cmp.Or(a.Rate, 2), cmp.Or(a.Version, "2026-04")
		if c.hasGrant() { // only apps from after REST was closed to public ones log in that way
			a.Protocol = cmp.Or(a.Protocol, protocolGraphQL)
		}
		a.Protocol = cmp.Or(a.Protocol, protocolREST)
		if address, err := url.Parse(strings.TrimSpace(a.URL)); err == nil {
			a.Tenant = cmp.Or(a.Tenant, strings.ToLower(address.Hostname()))
		}
	default:
		a.Rate = cmp.Or(a.Rate, 5)
	}
}

func (c *Client) setAddress() (err error) {
	address := trimAddress(c.api.URL)
	c.base, err = url.Parse(address)
	switch {
	case err != nil || c.base.Host == "" || c.base.Scheme != "http" && c.base.Scheme != "https":
		return setting.Invalid("api.url", "expected the API's address, such as https://api.example.com or https://SHOP.myshopify.com")
	case c.base.User != nil || strings.ContainsAny(address, "?#"):
		return setting.Invalid("api.url", "leave out the user and the query: api.key and api.auth say how to log in")
	case c.api.Rate < 0:
		return setting.Invalid("api.rate", "must be above zero: it is requests a second")
	}
	c.account = &account{limiter: rate.NewLimiter(rate.Limit(c.api.Rate), max(int(c.api.Rate), 1))}
	c.http = &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// A renamed GitHub repository answers with one redirect.
		if !c.own(next.URL) || len(via) > 3 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return nil
}

func (c *Client) checkReconcile() error {
	r, provider := c.Reconcile, c.cfg.Provider
	for _, key := range []struct {
		name, provider string
		set            bool
	}{
		{"types", "stripe", r.Types != nil}, {"accounts", "stripe", r.Accounts != nil},
		{"repository", "github", r.Repository != ""}, {"organization", "github", r.Organization != ""}, {"hook_id", "github", r.HookID != ""},
		{"objects", "shopify", r.Objects != nil}, {"subscriptions", "shopify", r.Subscriptions != nil},
	} {
		if key.set && provider != key.provider {
			return setting.Invalid("reconcile."+key.name, "applies to provider: %s only: remove it", key.provider)
		}
	}
	if err := pattern.CheckTypes(r.Types, pattern.InConfig); err != nil {
		return setting.Invalid("reconcile.types", "%v", err)
	}
	listsEvents := provider == "stripe" || provider == "github"
	switch {
	case r.Keeps > 0 && r.Every+r.Lag >= r.Keeps:
		return setting.Invalid("reconcile.every", "with lag, is no less than the %s for which the provider lists an event: use a shorter time", r.Keeps)
	case listsEvents && r.Lists != nil:
		return setting.Invalid("reconcile.lists", "%s lists its own events: remove this", provider)
	case listsEvents && (c.cfg.ID == "body" || c.cfg.ID == "none"):
		return setting.Invalid("id", "with this, a listed event cannot be told from one that was received: remove it to reconcile")
	case provider == "stripe":
		return nil
	case provider == "github":
		return c.checkGitHub()
	case provider != "shopify" && len(r.Lists) == 0:
		return setting.Invalid("reconcile.lists", "missing: describe the API that lists changed objects, as in docs/reconciler.md#any-api")
	}
	for i, cfg := range r.Lists {
		l, err := c.newList(cfg, fmt.Sprintf("reconcile.lists.%d.", i))
		if err != nil {
			return err
		}
		c.lists = append(c.lists, l)
	}
	return c.checkShopify()
}
