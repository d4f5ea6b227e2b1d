package providers

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hookline/hookline/internal/setting"
)

// TenantsConfig makes a source receive at /webhooks/<source>/<tenant>, with secrets for each tenant.
// Package tenants stores them.
type TenantsConfig struct {
	// Keys encrypt the tenants' secrets. The first encrypts, and all decrypt.
	Keys []setting.Secret `yaml:"keys"`
	// APIURLs are the addresses, besides the provider's own, that a tenant's api may have.
	APIURLs []string `yaml:"api_urls"`
}

const shortestTenantsKey = 32

// Validate implements the setting package's hook.
func (c *TenantsConfig) Validate() error {
	if len(c.Keys) == 0 {
		return setting.Invalid("keys", `missing: the tenants' secrets are stored encrypted, so write keys: ["${TENANTS_KEY}"], and make that with: openssl rand -hex 32`)
	}
	var errs []error
	for i, key := range c.Keys {
		if len(strings.TrimSpace(key.Reveal())) < shortestTenantsKey {
			errs = append(errs, setting.Invalid(fmt.Sprintf("keys[%d]", i), "needs %d characters or more: make one with: openssl rand -hex 32", shortestTenantsKey))
		}
	}
	for i, address := range c.APIURLs {
		if CheckPublicURL(address) != nil {
			errs = append(errs, setting.Invalid(fmt.Sprintf("api_urls[%d]", i), "expected an address with no user or query, such as https://git.example.com/api/v3 or https://*.example.com"))
		}
	}
	return errors.Join(errs...)
}

// checkTenants reports the keys that contradict the tenants section.
func (c *Config) checkTenants() error {
	switch {
	case len(c.Secrets) > 0:
		return setting.Invalid("secrets", "with tenants, each has its own secrets: remove this, and add them with `hookline tenants put`")
	case len(c.SecretFiles) > 0:
		return setting.Invalid("secret_files", "with tenants, each has its own secrets: remove this, and add them with `hookline tenants put`")
	case c.HandshakeFile != "":
		return setting.Invalid("handshake_file", "with tenants, one tenant's secret would replace another's: remove this")
	case c.Tenant != "":
		return setting.Invalid("tenant", "with tenants, an event's tenant is the one in its path: remove this")
	}
	return nil
}

// checkTenantsDiffer refuses a scheme in which a request that passes for one tenant would pass for any other.
func (s *Source) checkTenantsDiffer() error {
	namesNoCustomer := func(one scheme) bool {
		token, isJWT := one.(*jwtScheme)
		return isJWT && token.keysURL != "" && token.sender == "" && token.audience != urlAudience
	}
	if !s.preset.oneKeyForAll && !slices.ContainsFunc(eachAlternative(s.scheme), namesNoCustomer) {
		return nil
	}
	return setting.Invalid("tenants", "the provider signs for all of its customers with one key, so a tenant could send as any other: "+
		`give each a secret in its URL, with provider: custom and auth: {type: token, in: "query:token"}`)
}

// A tenant's name is one segment of a URL. It can be a domain, a UUID or a provider's account ID.
var validTenant = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,127}$`)

// CheckTenantName reports why a tenant cannot have a name.
func CheckTenantName(name string) error {
	if !validTenant.MatchString(name) {
		return fmt.Errorf("%.140q cannot name a tenant: use up to 128 letters, digits, dots, dashes and underscores, and start with a letter or digit", name)
	}
	return nil
}

// TenantURL is a tenant's address under its source's. With no tenant, it is the source's.
func TenantURL(sourceURL, tenant string) string {
	if tenant == "" {
		return sourceURL
	}
	return strings.TrimRight(sourceURL, "/") + "/" + tenant
}

// Path is where the ingress receives for the source, or for its tenant after [Source.ForTenant].
func (s *Source) Path() string { return TenantURL("/webhooks/"+s.Name, s.tenant) }

// ForTenant returns a describer whose events are one tenant's.
func (d Describer) ForTenant(tenant string) Describer {
	own := *d.source
	own.tenant = tenant
	d.source = &own
	return d
}

// WithExampleSecret is [Source.ForTenant] with a well-known secret, to show what a signed request looks like.
// It reports false if the source's scheme takes only public keys.
func (s *Source) WithExampleSecret(tenant string) (Source, bool) {
	const digits = "0123456789abcdef0123456789abcdef"
	// These are the forms that a shared secret has in some scheme.
	for _, example := range []setting.Secret{digits, "whsec_" + digits, "user:" + digits} {
		own, err := s.ForTenant(tenant, []setting.Secret{example})
		if err == nil && len(own.sharedKeys()) > 0 {
			return own, true
		}
	}
	return Source{}, false
}

// Tenants is the source's tenants section, or nil if it has none.
func (s *Source) Tenants() *TenantsConfig { return s.cfg.Tenants }

// StableName is the source's first name, under which its tenants are stored.
func (s *Source) StableName() string { return s.cfg.StableName(s.Name) }

// StableName is the first name of the source that is now called name.
func (c *Config) StableName(name string) string {
	if first := c.FirstName(); first != "" {
		return first
	}
	return name
}

// ForTenant returns the source as one tenant has it: it verifies and signs with that tenant's secrets, its
// URL ends in the tenant, and its events are that tenant's. It is cheap enough to call for each request,
// and returns a value so that the caller can keep it off the heap. No error quotes a secret.
func (s *Source) ForTenant(tenant string, secrets []setting.Secret) (Source, error) {
	keys := emptyKeyring(s.scheme)
	for i, text := range secrets {
		parsed, err := keys.parse("tenant", strings.TrimRight(text.Reveal(), "\r\n"))
		if err != nil {
			return Source{}, fmt.Errorf("secrets[%d]: %w", i, err)
		}
		parsed.markSingleUse()
		keys.fixed = append(keys.fixed, parsed)
	}
	own := *s
	own.tenant, own.keys = tenant, keys
	return own, nil
}

// emptyKeyring accepts only the secrets that are then added to its fixed ones.
func emptyKeyring(s scheme) *keyring {
	k := &keyring{scheme: s}
	k.all.Store(&k.fixed)
	return k
}
