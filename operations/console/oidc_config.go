package console

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/operations/sso"
)

// OIDCConfig lets people sign in through an OpenID Connect provider.
type OIDCConfig struct {
	Issuer   string `yaml:"issuer"`
	ClientID string `yaml:"client_id"`
	// ClientSecret also signs these people's sessions, so replacing it ends them all.
	ClientSecret setting.Secret `yaml:"client_secret"`
	// Roles gives a role to each value of RolesClaim. A person has the highest of theirs, and with none cannot sign in.
	Roles           map[string]AccessRole `yaml:"roles"`
	RolesClaim      string                `yaml:"roles_claim"`
	NameClaim       string                `yaml:"name_claim"`
	Scopes          []string              `yaml:"scopes"`
	SessionLifetime time.Duration         `yaml:"session_lifetime"`
	TLS             *setting.ClientTLS    `yaml:"tls"`
}

// Defaults implements the setting package's hook.
func (c *OIDCConfig) Defaults() { c.RolesClaim, c.SessionLifetime = "groups", sessionLifetime }

// Validate implements the setting package's hook.
func (c *OIDCConfig) Validate() error {
	var errs []error
	issuer, err := setting.ParseTokenURL("issuer", c.Issuer)
	if c.Issuer == "" || err == nil && strings.Contains(issuer.Path, "/.well-known/") {
		err = setting.Invalid("issuer", "write the provider's issuer, such as https://id.example.com, with no /.well-known/ path")
	}
	errs = append(errs, err)
	if c.ClientID == "" {
		errs = append(errs, setting.Invalid("client_id", "is required: register hookline with the provider as a web application"))
	}
	c.ClientSecret = setting.Secret(strings.TrimSpace(c.ClientSecret.Reveal()))
	if len(c.ClientSecret) < shortestToken {
		errs = append(errs, setting.Invalid("client_secret", "needs %d characters or more, since it also signs sessions", shortestToken))
	}
	if len(c.Roles) == 0 {
		errs = append(errs, setting.Invalid("roles", "is required, or nobody could sign in: give a group its role, such as {on-call: operator}"))
	}
	for _, group := range slices.Sorted(maps.Keys(c.Roles)) {
		errs = append(errs, checkAccessRole("roles."+group, c.Roles[group]))
	}
	if c.RolesClaim == "" {
		errs = append(errs, setting.Invalid("roles_claim", "is empty: name a claim, such as groups"))
	}
	if c.SessionLifetime < time.Minute {
		errs = append(errs, setting.Invalid("session_lifetime", "must be a minute or more"))
	}
	return errors.Join(errs...)
}

// client sends no request.
func (c *OIDCConfig) client() (*sso.Client, error) {
	return sso.New(sso.Config{
		Issuer: c.Issuer, ClientID: c.ClientID, ClientSecret: c.ClientSecret, Scopes: c.Scopes, RolesClaim: c.RolesClaim, NameClaim: c.NameClaim, TLS: c.TLS,
	})
}

// roleOf returns the highest role of some groups, or "" if none of them has one.
func (c *OIDCConfig) roleOf(groups []string) AccessRole {
	var highest AccessRole
	for _, group := range groups {
		if role := c.Roles[group]; role.includes(highest) {
			highest = role
		}
	}
	return highest
}

// sessionKey changes with anything that would give a session's groups another meaning.
func (c *OIDCConfig) sessionKey() setting.Secret {
	return setting.Secret(strings.Join([]string{c.ClientSecret.Reveal(), c.Issuer, c.ClientID, c.RolesClaim}, "\n"))
}

// readOIDC completes the admin section with admin.oidc, whose secret only the console role needs.
func (c *Config) readOIDC(file *setting.File) error {
	if c.OIDC == nil {
		return nil
	}
	c.OIDC = new(OIDCConfig)
	err := file.Decode("admin.oidc", c.OIDC)
	if err != nil {
		return err
	}
	c.provider, err = c.OIDC.client()
	return file.Locate("admin.oidc.tls", err)
}

// IdentityProvider returns a client that needs no secret, and so can only check the provider. It is nil if the file names none.
func IdentityProvider(file *setting.File) (*sso.Client, error) {
	if !file.Has("admin.oidc.issuer") {
		return nil, nil
	}
	var cfg OIDCConfig
	isUsed := func(path []string) bool { return len(path) > 2 && (path[2] == "issuer" || path[2] == "tls") }
	if err := file.DecodeUsed("admin.oidc", &cfg, isUsed); err != nil {
		return nil, err
	}
	client, err := cfg.client()
	return client, file.Locate("admin.oidc.tls", err)
}
