package console

import (
	"cmp"
	"crypto/rand"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/operations/sso"
)

// Config is the admin section.
type Config struct {
	Listen string `yaml:"listen"`
	// Token guards all but metrics and health, under the name admin. With no token at all, what it guards is closed.
	Token setting.Secret `yaml:"token"`
	// Tokens are further ones, by the name under which their actions are recorded.
	Tokens map[string]Token     `yaml:"tokens"`
	TLS    *setting.Certificate `yaml:"tls"`
	// OIDC is whole only in the console role, after [Config.readOIDC].
	OIDC *OIDCConfig `yaml:"oidc" load:"separately"`

	// provider is set by [Config.readOIDC].
	provider *sso.Client
	// linkCode and madeUpToken are set by [Config.OfferLink].
	linkCode, madeUpToken setting.Secret
}

// Token is a named token.
type Token struct {
	Token setting.Secret `yaml:"token"`
	// Role is operator unless it is set.
	Role AccessRole `yaml:"role"`
	// ReadOnly means the role support.
	ReadOnly bool `yaml:"read_only"`
}

func (t Token) role() AccessRole {
	if t.ReadOnly {
		return cmp.Or(t.Role, RoleSupport)
	}
	return cmp.Or(t.Role, RoleOperator)
}

func checkAccessRole(key string, role AccessRole) error {
	if !slices.Contains(accessRoles, role) {
		return setting.Invalid(key, "%q is not a role: write viewer, support or operator", role)
	}
	return nil
}

const (
	adminName = "admin"
	// Sixteen random characters cannot be guessed over a network.
	shortestToken = 16
)

var tokenName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.@ -]{0,63}$`)

// Defaults implements the setting package's hook.
func (c *Config) Defaults() { c.Listen = "127.0.0.1:8081" }

// Validate implements the setting package's hook.
func (c *Config) Validate() error {
	errs := []error{setting.CheckListen("listen", c.Listen)}
	owners := map[setting.Secret]string{}
	check := func(key string, token setting.Secret) setting.Secret {
		// One that was read from a file ends in a line break, which no header can carry.
		token = setting.Secret(strings.TrimSpace(token.Reveal()))
		if len(token) < shortestToken {
			errs = append(errs, setting.Invalid(key, "needs %d characters or more: make one with `openssl rand -hex 16`", shortestToken))
		} else if owner, taken := owners[token]; taken {
			errs = append(errs, setting.Invalid(key, "is the same as %s, so nothing would tell who acted: make another", owner))
		}
		owners[token] = key
		return token
	}
	if c.Token != "" {
		c.Token = check("token", c.Token)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tokens)) {
		if name == adminName || !tokenName.MatchString(name) {
			errs = append(errs, setting.Invalid("tokens", "%q cannot name a token: use up to 64 letters, digits, spaces and _.@-, and leave the name admin to admin.token", name))
			continue
		}
		named := c.Tokens[name]
		named.Token = check("tokens."+name+".token", named.Token)
		c.Tokens[name] = named
		errs = append(errs, checkAccessRole("tokens."+name+".role", named.role()))
		if named.ReadOnly && named.Role == RoleOperator {
			errs = append(errs, setting.Invalid("tokens."+name+".read_only", "contradicts the role operator: remove one of the two"))
		}
	}
	return errors.Join(errs...)
}

// OfferLink lets the address from [Config.Link] sign in as admin, once. Call it before the listener starts.
func (c *Config) OfferLink() {
	c.linkCode, c.madeUpToken = setting.Secret(rand.Text()), setting.Secret(rand.Text())
	if c.Token == "" {
		c.Token = c.madeUpToken
	}
}

// Link is the console's address. It never holds a token: what it may hold is in the fragment, which
// is not sent to servers or in a Referer, and is worthless by the time that it is in a browser's history.
func (c *Config) Link() string {
	link := "http://" + setting.Reachable(c.Listen) + "/"
	if c.TLS != nil {
		link = "https" + strings.TrimPrefix(link, "http")
	}
	if c.linkCode != "" {
		link += "#code=" + c.linkCode.Reveal()
	}
	return link
}
