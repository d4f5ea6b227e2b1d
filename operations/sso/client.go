package sso

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/hookline/hookline/internal/terminal"
)

// ErrRefused marks a sign-in that failed although the provider answered.
var ErrRefused = errors.New("the sign-in was refused")

// stepTimeout bounds all the requests of one step, which somebody is waiting for.
const stepTimeout = 10 * time.Second

// Client talks to one provider. It reads the provider's settings and keys at each step, since sign-ins
// are rare. So a provider that is down stops nothing else, and one that is back works at once.
type Client struct {
	cfg  Config
	http *http.Client
}

// New prepares a client, and sends no request.
func New(cfg Config) (*Client, error) {
	encryption, err := cfg.TLS.Client()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: encryption, DisableKeepAlives: true}
	return &Client{cfg: cfg, http: &http.Client{Transport: transport, Timeout: stepTimeout}}, nil
}

// SignInStart is where to send a browser, and what it must keep until it is back.
type SignInStart struct {
	URL      string `json:"url" doc:"The provider's sign-in page"`
	State    string `json:"state" doc:"Go on only if the provider sends this back"`
	Verifier string `json:"verifier" doc:"Keep it secret, and send it with the provider's code"`
}

// SignInProof is what a browser has when it is back from the provider.
type SignInProof struct {
	Code        string `json:"code" minLength:"1" maxLength:"8192"`
	Verifier    string `json:"verifier" minLength:"43" maxLength:"128"`
	RedirectURI string `json:"redirect_uri" format:"uri" maxLength:"2000"`
}

// Check reports whether the provider answers as the configured issuer.
func (c *Client) Check(ctx context.Context) error {
	_, err := c.discover(ctx)
	return err
}

// Start begins a sign-in that returns to redirectURI. With askAgain, the provider does not rely on a session of its own.
func (c *Client) Start(ctx context.Context, redirectURI string, askAgain bool) (SignInStart, error) {
	provider, err := c.discover(ctx)
	if err != nil {
		return SignInStart{}, err
	}
	start := SignInStart{State: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(start.Verifier), oidc.Nonce(nonceOf(start.Verifier))}
	if askAgain {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	start.URL = c.oauth(provider, redirectURI).AuthCodeURL(start.State, options...)
	return start, nil
}

// Finish trades the provider's code for the person that it stands for.
func (c *Client) Finish(ctx context.Context, proof SignInProof) (Person, error) {
	ctx, cancel := context.WithTimeout(oidc.ClientContext(ctx, c.http), stepTimeout)
	defer cancel()
	provider, err := c.discover(ctx)
	if err != nil {
		return Person{}, err
	}
	token, err := c.oauth(provider, proof.RedirectURI).Exchange(ctx, proof.Code, oauth2.VerifierOption(proof.Verifier))
	if err != nil {
		return Person{}, c.explainExchange(err)
	}
	signed, _ := token.Extra("id_token").(string) // Verify refuses an empty one
	idToken, err := provider.Verifier(&oidc.Config{ClientID: c.cfg.ClientID}).Verify(ctx, signed)
	if err != nil {
		return Person{}, fmt.Errorf("%w: the provider's ID token is not valid: %w", ErrRefused, err)
	}
	if idToken.Nonce != nonceOf(proof.Verifier) {
		return Person{}, fmt.Errorf("%w: the provider's ID token is for another sign-in", ErrRefused)
	}
	return c.readPerson(ctx, provider, idToken, token)
}

// nonceOf ties the ID token to the browser that has the verifier, even at a provider that ignores PKCE.
func nonceOf(verifier string) string {
	sum := sha256.Sum256([]byte("hookline nonce " + verifier))
	return hex.EncodeToString(sum[:])
}

func (c *Client) discover(ctx context.Context) (*oidc.Provider, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, c.http), c.cfg.Issuer)
	if err != nil {
		const longest = 300 // the error can hold a proxy's whole page
		return nil, fmt.Errorf("cannot read the settings of the identity provider %s: %s", c.cfg.Issuer, terminal.Clip(err.Error(), longest))
	}
	return provider, nil
}

func (c *Client) oauth(provider *oidc.Provider, redirectURI string) *oauth2.Config {
	scopes := c.cfg.Scopes
	if len(scopes) == 0 {
		scopes = defaultScopes(provider)
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = append([]string{oidc.ScopeOpenID}, scopes...)
	}
	return &oauth2.Config{ClientID: c.cfg.ClientID, ClientSecret: c.cfg.ClientSecret.Reveal(), Endpoint: provider.Endpoint(), RedirectURL: redirectURI, Scopes: scopes}
}

// defaultScopes has groups only where it is offered: some providers need it, and others refuse it.
func defaultScopes(provider *oidc.Provider) []string {
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	_ = provider.Claims(&offered) // a list that cannot be read offers nothing
	if slices.Contains(offered.Scopes, "groups") {
		return []string{"profile", "email", "groups"}
	}
	return []string{"profile", "email"}
}

// explainExchange leaves out the provider's own words, which can quote the client's secret.
func (c *Client) explainExchange(err error) error {
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case !answered:
		return fmt.Errorf("cannot get a token from the identity provider %s: %w", c.cfg.Issuer, err)
	case refusal.Response.StatusCode >= http.StatusInternalServerError:
		return fmt.Errorf("the identity provider %s answered HTTP %d", c.cfg.Issuer, refusal.Response.StatusCode)
	case refusal.ErrorCode == "invalid_grant":
		return fmt.Errorf("%w: the provider's code has expired or was used, so sign in again", ErrRefused)
	}
	return fmt.Errorf("%w: the provider answered HTTP %d %.40q, so check admin.oidc.client_id and client_secret", ErrRefused, refusal.Response.StatusCode, refusal.ErrorCode)
}
