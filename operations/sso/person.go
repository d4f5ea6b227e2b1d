package sso

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
)

// Person is somebody whom the provider has signed in.
type Person struct {
	Name string
	// Groups are the values of the roles claim.
	Groups []string
}

// claims is one or more JSON objects. The first that has a claim gives its value.
type claims []json.RawMessage

// get reads a claim by its whole name, which may be a URL, or else by a path such as realm_access.roles.
func (c claims) get(name string) gjson.Result {
	for _, object := range c {
		for _, path := range []string{gjson.Escape(name), name} {
			if value := gjson.GetBytes(object, path); value.Exists() {
				return value
			}
		}
	}
	return gjson.Result{}
}

// name passes over an email that the provider calls unverified, since anybody could have typed it.
func (c claims) name(claim string) string {
	if claim != "" {
		return c.get(claim).String()
	}
	email, verified := c.get("email").String(), c.get("email_verified")
	if verified.Exists() && !verified.Bool() {
		return ""
	}
	return cmp.Or(email, c.get("preferred_username").String())
}

// readPerson asks the userinfo endpoint for what the ID token lacks. Some providers put groups only there.
func (c *Client) readPerson(ctx context.Context, provider *oidc.Provider, idToken *oidc.IDToken, token *oauth2.Token) (Person, error) {
	known := make(claims, 1)
	if err := idToken.Claims(&known[0]); err != nil {
		return Person{}, err
	}
	isWhole := known.get(c.cfg.RolesClaim).Exists() && known.name(c.cfg.NameClaim) != ""
	if !isWhole && provider.UserInfoEndpoint() != "" {
		more, err := c.readUserInfo(ctx, provider, idToken.Subject, token)
		if err != nil {
			return Person{}, err
		}
		known = append(known, more)
	}
	person := Person{Name: known.name(c.cfg.NameClaim)}
	if c.cfg.NameClaim == "" {
		person.Name = cmp.Or(person.Name, idToken.Subject)
	}
	if person.Name == "" {
		return Person{}, fmt.Errorf("%w: the provider sent no claim %q to name you by", ErrRefused, cmp.Or(c.cfg.NameClaim, "sub"))
	}
	for _, group := range known.get(c.cfg.RolesClaim).Array() {
		person.Groups = append(person.Groups, group.String())
	}
	return person, nil
}

func (c *Client) readUserInfo(ctx context.Context, provider *oidc.Provider, subject string, token *oauth2.Token) (json.RawMessage, error) {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		// The library's error holds the whole answer, which can quote the access token.
		return nil, fmt.Errorf("the ID token lacks a name or the claim %q, and the userinfo endpoint of %s gave no answer", c.cfg.RolesClaim, c.cfg.Issuer)
	}
	if info.Subject != subject {
		return nil, fmt.Errorf("%w: the provider's userinfo is about somebody else", ErrRefused)
	}
	var object json.RawMessage
	err = info.Claims(&object)
	return object, err
}
