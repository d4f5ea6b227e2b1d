package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/internal/terminal"
)

const shopifyTokenPath = "/admin/oauth/access_token"

// grant holds the token that Shopify gave for an app's client ID and secret. It lasts a day.
type grant struct {
	mu    sync.Mutex
	token *oauth2.Token
}

func (c *Client) hasGrant() bool {
	return c.api.ClientID != "" || c.api.ClientSecret != "" || c.api.ClientSecretFile != ""
}

func (c *Client) checkGrant() error {
	secret, err := readSecret("api.client_secret", c.api.ClientSecret, c.api.ClientSecretFile)
	switch {
	case c.cfg.Provider != "shopify":
		return setting.Invalid("api.client_id", "applies to provider: shopify only: give api.key or api.key_file")
	case c.api.Key != "" || c.api.KeyFile != "":
		return setting.Invalid("api.client_id", "gets its own tokens: remove api.key, or the client's ID and secret")
	case err != nil:
		return err
	case strings.TrimSpace(c.api.ClientID) == "":
		return setting.Invalid("api.client_id", "missing: it is on the app's Settings page in Shopify's Dev Dashboard")
	case secret == "":
		return setting.Invalid("api.client_secret", "missing: give it, or client_secret_file")
	}
	_, err = setting.ParseTokenURL("api.url", c.at(shopifyTokenPath))
	return err
}

// grantedToken returns the token, and first gets a new one if it has expired.
func (c *Client) grantedToken(ctx context.Context) (string, error) {
	g := &c.account.grant
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.token.Valid() {
		return g.token.AccessToken, nil
	}
	secret, err := readSecret("api.client_secret", c.api.ClientSecret, c.api.ClientSecretFile)
	if err != nil {
		return "", err
	}
	app := clientcredentials.Config{
		TokenURL: c.at(shopifyTokenPath), ClientID: strings.TrimSpace(c.api.ClientID), ClientSecret: secret, AuthStyle: oauth2.AuthStyleInParams,
	}
	g.token, err = app.Token(context.WithValue(ctx, oauth2.HTTPClient, c.http))
	if err != nil {
		return "", c.grantFailure(err, secret)
	}
	return g.token.AccessToken, nil
}

func (c *Client) grantFailure(err error, secret string) *Error {
	var e Error
	why := "the answer is not a token"
	if failed, is := errors.AsType[*url.Error](err); is {
		why = failed.Err.Error()
	}
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is {
		e.Status = refusal.Response.StatusCode
		e.Throttled = e.Status == http.StatusTooManyRequests
		why = strings.TrimSpace(fmt.Sprintf("Shopify answered %d %s", e.Status, refusal.ErrorCode))
	}
	if !e.Temporary() {
		e.Status = http.StatusUnauthorized // a 404 here does not mean that an object is gone
		why += ": check api.client_id and its secret, and that the app is installed in a shop of its own organization"
	}
	e.text = "POST " + shopifyTokenPath + ": " + terminal.Line(terminal.Clip(c.hideCredentials(why, secret), 400))
	return &e
}

// drop forgets a token that the API has refused, unless another request has replaced it already.
func (g *grant) drop(refused string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.token != nil && g.token.AccessToken == refused {
		g.token = nil
	}
}
