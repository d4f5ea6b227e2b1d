package console

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/operations/sso"
)

const sessionPath = "/api/session"

// Credentials holds a token, the code from dev's sign-in link, or what the identity provider sent back.
type Credentials struct {
	Token string           `json:"token,omitempty"`
	Code  string           `json:"code,omitempty" doc:"From the link that dev prints. It works once"`
	OIDC  *sso.SignInProof `json:"oidc,omitempty"`
}

// Session stands in for a token until it expires.
type Session struct {
	Session   string    `json:"session" doc:"Send it as the bearer token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Identity is who is signed in, and to what.
type Identity struct {
	Operator
	Installation string   `json:"installation" doc:"The topic prefix"`
	Sources      []string `json:"sources"`
	Processors   []string `json:"processors"`
}

// SignInMethods says what the sign-in page should offer.
type SignInMethods struct {
	Token bool `json:"token"`
	OIDC  bool `json:"oidc"`
}

// SignInRequest begins a sign-in at the identity provider.
type SignInRequest struct {
	RedirectURI string `json:"redirect_uri" format:"uri" maxLength:"2000" doc:"The console's address, as the provider has it registered"`
	AskAgain    bool   `json:"ask_again,omitempty" doc:"Make the provider ask who is there, even if it remembers"`
}

func (c *Console) routeSession() {
	route(c, public, get(sessionPath+"/methods", "getSignInMethods", "The ways to sign in"), func(context.Context, *struct{}) (SignInMethods, error) {
		return SignInMethods{Token: len(c.keys) > 0, OIDC: c.cfg.OIDC != nil}, nil
	})
	route(c, public, post(sessionPath+"/oidc", "startSignIn", "Begin a sign-in at the identity provider"), c.startSignIn)
	route(c, public, post(sessionPath, "signIn", "Trade a token, or the identity provider's code, for a session"), c.signIn)
	route(c, view, get(sessionPath, "getIdentity", "Who the token or session belongs to"), func(ctx context.Context, _ *struct{}) (Identity, error) {
		return Identity{operator(ctx), string(c.pipeline.Cluster.Topics), c.pipeline.Sources, slices.Sorted(maps.Keys(c.pipeline.Processors))}, nil
	})
	route(c, view, huma.Operation{Method: http.MethodDelete, Path: sessionPath, OperationID: "signOut", Summary: "End the session on every replica"}, c.signOut)
}

var errNoOIDC = huma.Error403Forbidden("The config has no admin.oidc, so sign in with a token.")

func (c *Console) startSignIn(ctx context.Context, in *struct{ Body SignInRequest }) (sso.SignInStart, error) {
	if c.cfg.OIDC == nil {
		return sso.SignInStart{}, errNoOIDC
	}
	start, err := c.cfg.provider.Start(ctx, in.Body.RedirectURI, in.Body.AskAgain)
	if err != nil {
		c.countSignIn("oidc", "", err)
	}
	return start, err
}

func (c *Console) signIn(ctx context.Context, in *struct{ Body Credentials }) (Session, error) {
	if in.Body.OIDC != nil {
		session, err := c.signInPerson(ctx, *in.Body.OIDC)
		c.countSignIn("oidc", session.Name, err)
		if err != nil {
			return Session{}, err
		}
		return session.sign(c.cfg.OIDC.sessionKey()), nil
	}
	who, err := c.findToken(in.Body)
	c.countSignIn("token", who.Name, err)
	if err != nil {
		return Session{}, err
	}
	session := newSession(who.Name, nil, sessionLifetime)
	return session.sign(c.keys[who.Name].Token), nil
}

// findToken takes no session: one that could buy another would never end.
func (c *Console) findToken(given Credentials) (Operator, error) {
	if len(c.keys) == 0 {
		return Operator{}, huma.Error403Forbidden("The config has no admin.token, so nobody can sign in with one. Set one in the config file.")
	}
	if given.Code != "" {
		if !constantTimeEqual(given.Code, c.cfg.linkCode.Reveal()) || c.linkUsed.Swap(true) {
			return Operator{}, huma.Error401Unauthorized("A sign-in link works once, and only until dev stops. Paste admin.token from the config, or restart dev for a new link.")
		}
		given.Token = c.cfg.Token.Reveal()
	}
	who, known := c.keys.find(given.Token)
	if !known {
		return Operator{}, huma.Error401Unauthorized("That is not admin.token, nor one of admin.tokens.")
	}
	return who, nil
}

func (c *Console) signInPerson(ctx context.Context, proof sso.SignInProof) (sessionClaims, error) {
	cfg := c.cfg.OIDC
	if cfg == nil {
		return sessionClaims{}, errNoOIDC
	}
	person, err := c.cfg.provider.Finish(ctx, proof)
	if errors.Is(err, sso.ErrRefused) {
		return sessionClaims{}, huma.Error401Unauthorized(err.Error())
	}
	if err != nil {
		return sessionClaims{}, err
	}
	if len(person.Groups) == 0 {
		return sessionClaims{}, huma.Error403Forbidden(fmt.Sprintf("The provider sent no %q for %s, who therefore has no role here. Check admin.oidc.roles_claim and scopes.", cfg.RolesClaim, person.Name))
	}
	// Somebody can be in hundreds of groups, and a session must fit in a header.
	groups := slices.DeleteFunc(person.Groups, func(group string) bool { return cfg.Roles[group] == "" })
	if len(groups) == 0 {
		return sessionClaims{}, huma.Error403Forbidden(fmt.Sprintf("There is no role here for %s: admin.oidc.roles has none of their %q.", person.Name, cfg.RolesClaim))
	}
	return newSession(person.Name, groups, cfg.SessionLifetime), nil
}

func (c *Console) countSignIn(method, name string, err error) {
	_, isRefusal := errors.AsType[huma.StatusError](err)
	switch {
	case err == nil:
		c.metrics.signIns.WithLabelValues(method, "succeeded").Inc()
		c.log.Info("signed in to the console", "method", method, "name", name)
	case isRefusal:
		c.metrics.signIns.WithLabelValues(method, "refused").Inc()
		c.log.Info("refused a sign-in to the console", "method", method, "reason", err)
	default:
		c.metrics.signIns.WithLabelValues(method, "unavailable").Inc()
		c.log.Warn("cannot sign anybody in through the identity provider", "error", err)
	}
}

func (c *Console) signOut(ctx context.Context, _ *struct{}) (Done, error) {
	who := operator(ctx)
	if who.session == nil {
		return Done{}, huma.Error422UnprocessableEntity("a token cannot be signed out: replace it in the config")
	}
	c.log.Info("signed out of the console", "name", who.Name)
	if err := c.signOuts.end(ctx, c.pipeline.Cluster, who.session); err != nil {
		return Done{}, fmt.Errorf("the session has ended on this replica, and ends on the others when Kafka is back: %w", err)
	}
	return Done{Count: 1}, nil
}
