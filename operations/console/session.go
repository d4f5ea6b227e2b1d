package console

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

const sessionPath = "/api/session"

// Credentials holds a token, or the code from dev's sign-in link.
type Credentials struct {
	Token string `json:"token,omitempty"`
	Code  string `json:"code,omitempty" doc:"From the link that dev prints. It works once"`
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

func (c *Console) routeSession() {
	route(c, public, post(sessionPath, "signIn", "Trade a token for a session of 12 hours, as the pages do"), c.signIn)
	route(c, view, get(sessionPath, "getIdentity", "Who the token belongs to"), func(ctx context.Context, _ *struct{}) (Identity, error) {
		return Identity{operator(ctx), string(c.pipeline.Cluster.Topics), c.pipeline.Sources, slices.Sorted(maps.Keys(c.pipeline.Processors))}, nil
	})
}

func (c *Console) signIn(_ context.Context, in *struct{ Body Credentials }) (Session, error) {
	keys, now, token := c.cfg.keyring(), time.Now(), in.Body.Token
	if len(keys) == 0 {
		return Session{}, huma.Error403Forbidden("The config has no admin.token, so nobody can sign in. Set one in the config file.")
	}
	if code := in.Body.Code; code != "" {
		if !constantTimeEqual(code, c.cfg.linkCode.Reveal()) || c.linkUsed.Swap(true) {
			return Session{}, huma.Error401Unauthorized("A sign-in link works once, and only until dev stops. Paste admin.token from the config, or restart dev for a new link.")
		}
		token = c.cfg.Token.Reveal()
	}
	// A session that could buy another would never end.
	who, known := keys.find(token, now)
	if !known || !who.until.IsZero() {
		return Session{}, huma.Error401Unauthorized("That is not admin.token, nor one of admin.tokens.")
	}
	until := now.Add(sessionLifetime).Truncate(time.Second)
	return Session{session(who.token, until), until}, nil
}
