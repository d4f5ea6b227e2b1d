package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/providers"
	"github.com/hookline/hookline/providers/tenants"
	"github.com/hookline/hookline/schemas"
)

// providerURLs are the addresses of the providers' own APIs. An asterisk stands for one label of a host's name.
var providerURLs = map[string][]string{
	"stripe":  {"https://api.stripe.com"},
	"github":  {"https://api.github.com", "https://api.*.ghe.com"},
	"shopify": {"https://*.myshopify.com"},
}

// ErrNoAPI marks a tenant that was put without an api.
var ErrNoAPI = errors.New("the tenant has no api: give it one with `hookline tenants put`")

// Tenants makes the API clients of one source's tenants. It is safe for concurrent use.
type Tenants struct {
	Source string
	// Keys decrypt the source's tenants.
	Keys tenants.Keys

	cfg     providers.Config
	purpose Purpose
	// allowed lists the addresses that a tenant may have, and allows matches them.
	allowed []string
	allows  *regexp.Regexp

	mu sync.Mutex
	// accounts has one for each address and key in recent use, since that is what a provider limits.
	accounts map[schemas.Hash]*account
	// sweepAt is the number of accounts at which the idle ones are dropped.
	sweepAt int
}

// HasTenants reports whether a source has a tenants section.
func HasTenants(file *setting.File, source string) bool {
	return file.Has("sources." + source + ".tenants")
}

// OpenTenants is [Open] for a source with tenants. Its api section, if it has one, holds what they share.
func OpenTenants(file *setting.File, source string, purpose Purpose) (*Tenants, error) {
	cfg, err := readSource(file, source, purpose)
	if err != nil {
		return nil, err
	}
	t, err := newTenants(source, cfg, purpose)
	return t, file.Locate("sources."+source, err)
}

func newTenants(source string, cfg providers.Config, purpose Purpose) (t *Tenants, err error) {
	cfg.API = cmp.Or(cfg.API, &providers.APIConfig{})
	switch {
	case cfg.Tenants == nil:
		return nil, setting.Invalid("tenants", "missing: the source has no tenants")
	case cfg.API.Key != "" || cfg.API.KeyFile != "" || cfg.API.AppID != "" || cfg.API.Tenant != "":
		return nil, setting.Invalid("api", "with tenants, each has its own key: remove key, key_file, app_id and tenant from here")
	case cfg.Reconcile != nil && cfg.Reconcile.Repository+cfg.Reconcile.Organization+cfg.Reconcile.HookID != "":
		return nil, setting.Invalid("reconcile", "with tenants, each has its own webhook: move repository, organization and hook_id to each tenant's api")
	}
	t = &Tenants{Source: source, cfg: cfg, purpose: purpose, accounts: map[schemas.Hash]*account{}}
	t.Keys, err = tenants.NewKeys(cfg.StableName(source), cfg.Tenants)
	if err != nil {
		return nil, err
	}
	t.allowed = slices.Concat(providerURLs[cfg.Provider], cfg.Tenants.APIURLs)
	if cfg.API.URL != "" {
		t.allowed = append(t.allowed, cfg.API.URL)
	}
	t.allows = compileAddresses(t.allowed)
	return t, t.checkShared()
}

func compileAddresses(addresses []string) *regexp.Regexp {
	var patterns []string
	for _, address := range addresses {
		quoted := regexp.QuoteMeta(strings.ToLower(trimAddress(address)))
		patterns = append(patterns, strings.ReplaceAll(quoted, `\*`, `[a-z0-9-]+`))
	}
	return regexp.MustCompile(`^(` + strings.Join(patterns, "|") + `)$`)
}

func trimAddress(address string) string { return strings.TrimRight(strings.TrimSpace(address), "/") }

// checkShared finds the faults of the source's own sections, by making a client that is never used.
func (t *Tenants) checkShared() error {
	example := tenants.API{URL: cmp.Or(t.cfg.API.URL, "https://example.invalid"), Key: "example"}
	if t.cfg.API.ClientID != "" {
		example.Key = ""
	}
	if t.cfg.Provider == "github" {
		example.Organization = "example"
	}
	_, err := newClient(t.Source, t.configWith(example), t.purpose)
	return err
}

// configWith returns the source's config with a tenant's part filled in.
func (t *Tenants) configWith(own tenants.API) providers.Config {
	cfg, shared := t.cfg, *t.cfg.API
	shared.URL, shared.Key, shared.AppID = cmp.Or(own.URL, shared.URL), own.Key, own.AppID
	if own.Key != "" && shared.ClientID != "" { // a tenant's own key takes the place of the app's grant
		shared.ClientID, shared.ClientSecret, shared.ClientSecretFile = "", "", ""
		shared.Protocol = cmp.Or(shared.Protocol, protocolGraphQL)
	}
	cfg.API = &shared
	if cfg.Reconcile != nil || t.purpose == ToList {
		var reconcile providers.ReconcileConfig
		reconcile.Defaults()
		reconcile = *cmp.Or(cfg.Reconcile, &reconcile)
		reconcile.Repository, reconcile.Organization, reconcile.HookID = own.Repository, own.Organization, own.HookID
		cfg.Reconcile = &reconcile
	}
	return cfg
}

// Client returns a client that calls the provider as a tenant. The tenant's address is checked each time, so
// one that is taken off tenants.api_urls is no longer called. No error quotes the key.
func (t *Tenants) Client(tenant tenants.Tenant) (*Client, error) {
	if tenant.API == nil {
		return nil, ErrNoAPI
	}
	if address := trimAddress(tenant.API.URL); address != "" && !t.allows.MatchString(strings.ToLower(address)) {
		// The address is not quoted, since it may hold a password.
		return nil, fmt.Errorf("api.url is not one that source %s may call: use one of [%s], or add it to the source's tenants.api_urls",
			t.Source, strings.Join(t.allowed, ", "))
	}
	c, err := newClient(t.Source, t.configWith(*tenant.API), t.purpose)
	if err != nil {
		return nil, err
	}
	c.Tenant, c.describer = tenant.Name, c.describer.ForTenant(tenant.Name)
	c.account = t.sharedAccount(c)
	return c, nil
}

// sharedAccount returns the account of an earlier client with the same address and key, or else keeps this one's.
func (t *Tenants) sharedAccount(c *Client) *account {
	login := schemas.HashOf(c.base.String(), c.api.Key.Reveal())
	t.mu.Lock()
	defer t.mu.Unlock()
	if earlier := t.accounts[login]; earlier != nil {
		return earlier
	}
	if len(t.accounts) >= t.sweepAt {
		// A full limiter is the same as a new one, and a token can be asked for again.
		maps.DeleteFunc(t.accounts, func(_ schemas.Hash, a *account) bool { return a.limiter.Tokens() >= float64(a.limiter.Burst()) })
		const fewest = 1000
		t.sweepAt = max(2*len(t.accounts), fewest)
	}
	t.accounts[login] = c.account
	return c.account
}
