package httphandler

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/processors"
	"github.com/hookline/hookline/processors/internal/template"
)

// OAuth2 is a login with the client credentials grant.
type OAuth2 struct {
	TokenURL     setting.Secret `yaml:"token_url"`
	ClientID     string         `yaml:"client_id"`
	ClientSecret setting.Secret `yaml:"client_secret"`
	Scopes       []string       `yaml:"scopes"`
	// Params are more fields of the request for a token, such as Auth0's audience.
	Params map[string]setting.Secret `yaml:"params"`
	// TLS is for the token endpoint, in place of the handler's.
	TLS *setting.ClientTLS `yaml:"tls"`
}

// Validate implements the setting package's hook.
func (o *OAuth2) Validate() error {
	_, badURL := o.endpoint()
	errs := []error{badURL}
	if strings.TrimSpace(o.ClientID) == "" {
		errs = append(errs, setting.Invalid("client_id", "is required"))
	}
	if strings.TrimSpace(o.ClientSecret.Reveal()) == "" {
		errs = append(errs, setting.Invalid("client_secret", "is required"))
	}
	if _, given := o.Params["scope"]; given {
		errs = append(errs, setting.Invalid("params.scope", "list the scopes under the key scopes"))
	}
	return errors.Join(errs...)
}

func (o *OAuth2) endpoint() (*url.URL, error) {
	return setting.ParseTokenURL("token_url", o.TokenURL.Reveal())
}

// renewEarly is how long before its expiry a token is replaced, so that it does not expire on the way.
const renewEarly = 30 * time.Second

type token struct {
	*oauth2.Token
	// renewAt is zero for a token with no stated expiry, which is used until it is refused.
	renewAt time.Time
}

// tokenCache shares one token, and one request for the next, among a handler's calls. The oauth2
// package's own cache can neither drop a refused token nor let a waiting call time out.
type tokenCache struct {
	grant       clientcredentials.Config
	client      *http.Client
	timeout     time.Duration
	credentials template.Credentials

	current  atomic.Pointer[token]
	fetching singleflight.Group
}

func newTokenCache(cfg *Config, known template.Credentials) (*tokenCache, error) {
	login := cfg.OAuth2
	endpoint, err := login.endpoint()
	if err != nil {
		return nil, err
	}
	tlsConfig, err := tokenTLS(cfg)
	if err != nil {
		return nil, setting.Invalid("oauth2.tls", "%w", err)
	}
	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(endpoint)
	if err != nil {
		return nil, err
	}
	params := url.Values{}
	for name, value := range login.Params {
		params.Set(name, strings.TrimSpace(value.Reveal()))
	}
	return &tokenCache{
		grant: clientcredentials.Config{
			TokenURL: endpoint.String(), ClientID: strings.TrimSpace(login.ClientID), ClientSecret: strings.TrimSpace(login.ClientSecret.Reveal()),
			Scopes: login.Scopes, EndpointParams: params,
		},
		client: &http.Client{
			Transport: &http.Transport{Proxy: http.ProxyURL(proxy), TLSClientConfig: tlsConfig, DisableKeepAlives: true},
			// A redirect would send the client's secret somewhere else.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		timeout: cfg.Timeout, credentials: known,
	}, nil
}

// tokenTLS defaults to the handler's certificate and authority. It trusts the system's authorities too,
// since a private API often has a public token endpoint.
func tokenTLS(cfg *Config) (*tls.Config, error) {
	if cfg.OAuth2.TLS != nil {
		return cfg.OAuth2.TLS.Client()
	}
	config, err := cfg.TLS.Client()
	if config == nil {
		return nil, err
	}
	config.ServerName = ""
	if cfg.TLS.CAFile == "" {
		return config, nil
	}
	authority, err := os.ReadFile(cfg.TLS.CAFile)
	if err != nil {
		return nil, err
	}
	config.RootCAs, err = x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	config.RootCAs.AppendCertsFromPEM(authority)
	return config, nil
}

func (c *tokenCache) cached() *token {
	current := c.current.Load()
	if current == nil || !current.renewAt.IsZero() && time.Now().After(current.renewAt) {
		return nil
	}
	return current
}

// get returns a token. Its failure spends no attempt, because no event can be sent without one.
func (c *tokenCache) get(ctx context.Context) (*token, error) {
	if current := c.cached(); current != nil {
		return current, nil
	}
	var result singleflight.Result
	select {
	case result = <-c.fetching.DoChan("", func() (any, error) { return c.fetch() }):
	case <-ctx.Done():
		result.Err = ctx.Err()
	}
	if result.Err != nil {
		return nil, &processors.Failure{Class: processors.ClassUnreachable, NoConnection: true, Err: fmt.Errorf("cannot get an OAuth token: %w", result.Err)}
	}
	fetched, _ := result.Val.(*token)
	return fetched, nil
}

// fetch has a context of its own, since other calls wait for it even if the first has ended.
func (c *tokenCache) fetch() (*token, error) {
	if current := c.cached(); current != nil {
		return current, nil
	}
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), oauth2.HTTPClient, c.client), c.timeout)
	defer cancel()
	granted, err := c.grant.Token(ctx)
	if err != nil {
		return nil, c.explain(err)
	}
	fetched := &token{Token: granted}
	if !granted.Expiry.IsZero() {
		fetched.renewAt = granted.Expiry.Add(-min(renewEarly, time.Until(granted.Expiry)/2))
	}
	c.current.Store(fetched)
	return fetched, nil
}

// explain leaves out the endpoint's address and the answer's body, either of which may hold a credential.
func (c *tokenCache) explain(err error) error {
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is {
		reason := c.credentials.Hide(refusal.ErrorCode + " " + refusal.ErrorDescription)
		return errors.New(strings.TrimSpace(fmt.Sprintf("the token endpoint answered HTTP %d %.300s", refusal.Response.StatusCode, reason)))
	}
	if failed, is := errors.AsType[*url.Error](err); is {
		return failed.Err
	}
	return err
}

// sendWithToken sends a request, and after a 401 sends it once more with a new token.
func (h *Handler) sendWithToken(ctx context.Context, request *http.Request) error {
	for renewed := false; ; renewed = true {
		current, err := h.tokens.get(ctx)
		if err != nil {
			return err
		}
		// The transport may still be reading the request of the first try.
		authorized := request.Clone(ctx)
		authorized.Body, _ = request.GetBody() // it reads from memory
		current.SetAuthHeader(authorized)
		err = h.send(ctx, authorized)
		failure, _ := errors.AsType[*processors.Failure](err)
		if renewed || failure == nil || failure.Status != http.StatusUnauthorized {
			return err
		}
		h.tokens.current.CompareAndSwap(current, nil) // unless another call has replaced it already
	}
}
