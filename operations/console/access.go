package console

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Operator is who sent a request: a person, or the bearer of a token.
type Operator struct {
	Name     string     `json:"name"`
	Role     AccessRole `json:"role" enum:"viewer,support,operator"`
	ReadOnly bool       `json:"read_only" doc:"True unless the role is operator"`

	// session is nil if the request had a token itself.
	session *sessionClaims
}

func newOperator(name string, role AccessRole) Operator {
	return Operator{Name: name, Role: role, ReadOnly: role != RoleOperator}
}

// seesPayloads reports whether the role may see payloads, headers and answers, and search in them.
func (o Operator) seesPayloads() bool { return o.Role.includes(RoleSupport) }

// keyring is the tokens, by name.
type keyring map[string]Token

func (c *Config) keyring() keyring {
	keys := keyring{}
	maps.Copy(keys, c.Tokens)
	if c.Token != "" {
		keys[adminName] = Token{Token: c.Token}
	}
	return keys
}

// constantTimeEqual takes the same time whatever the two hold, and however long they are.
func constantTimeEqual(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(x[:], y[:])
}

// find returns who holds a token.
func (k keyring) find(given string) (Operator, bool) {
	for name, key := range k {
		if constantTimeEqual(given, key.Token.Reveal()) {
			return newOperator(name, key.role()), true
		}
	}
	return Operator{}, false
}

func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

const noTokensSet = "set admin.token in the config to use this"

var (
	errUnknownToken   = errors.New(`send admin.token, or one of admin.tokens, as "Authorization: Bearer TOKEN"`)
	errSessionExpired = errors.New("your session has ended, because its time was up")
	errSessionRevoked = errors.New("your session has ended, because the config no longer gives it access")
)

func refuseUnknown(w http.ResponseWriter, why error) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	refuse(w, http.StatusUnauthorized, why.Error())
}

// admitToProfiles refuses all but an operator's token. It takes no session, since only the console role knows which have ended.
func (k keyring) admitToProfiles(w http.ResponseWriter, given string) bool {
	who, known := k.find(given)
	switch {
	case len(k) == 0:
		refuse(w, http.StatusForbidden, noTokensSet)
	case !known:
		refuseUnknown(w, errUnknownToken)
	case who.Role != RoleOperator:
		refuse(w, http.StatusForbidden, lacksRole(who, "this", RoleOperator).Error())
	default:
		return true
	}
	return false
}

// authenticate returns who holds a token or a session.
func (c *Console) authenticate(ctx context.Context, given string) (Operator, error) {
	if who, known := c.keys.find(given); known {
		return who, nil
	}
	session, isSession := parseSession(given)
	if !isSession {
		return Operator{}, errUnknownToken
	}
	who := c.holderOf(given, &session)
	switch {
	case who.Role == "":
		return Operator{}, errSessionRevoked
	case !time.Now().Before(session.Until):
		return Operator{}, errSessionExpired
	}
	who.session = &session
	return who, c.signOuts.check(ctx, c.pipeline.Cluster, &session)
}

// holderOf returns a session's holder, with the role that the config gives them now. That is none if the signature is wrong.
func (c *Console) holderOf(given string, session *sessionClaims) Operator {
	token, namesToken := c.keys[session.Name]
	isPerson := len(session.Groups) > 0
	switch {
	case !isPerson && isSignedBy(given, token.Token):
		return newOperator(session.Name, token.role())
	case !isPerson || c.cfg.OIDC == nil || !isSignedBy(given, c.cfg.OIDC.sessionKey()):
		return Operator{}
	case namesToken: // the record of what they do must not pass for the token's
		return newOperator(session.Name+" (single sign-on)", c.cfg.OIDC.roleOf(session.Groups))
	}
	return newOperator(session.Name, c.cfg.OIDC.roleOf(session.Groups))
}

const (
	// userHeader has, percent-encoded, the name that a page shows. Another tab may have signed in as somebody else since.
	userHeader = "Hookline-User"
	// roleHeader tells a page that a reload has changed its user's role.
	roleHeader = "Hookline-Role"
)

type operatorKey struct{}

// guard admits the bearer of any token or session. Each route then asks for its own [permission].
func (c *Console) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(c.keys) == 0 && c.cfg.OIDC == nil {
			refuse(w, http.StatusForbidden, noTokensSet)
			return
		}
		who, err := c.authenticate(r.Context(), bearer(r))
		if err != nil {
			c.metrics.refusals.WithLabelValues("unauthenticated").Inc()
			refuseUnknown(w, err)
			return
		}
		if !isMeantFor(r, who) {
			c.metrics.refusals.WithLabelValues("other_user").Inc()
			refuse(w, http.StatusPreconditionFailed, fmt.Sprintf("this browser is now signed in as %s, so nothing was done", who.Name))
			return
		}
		w.Header().Set(roleHeader, string(who.Role))
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), operatorKey{}, who)))
	})
}

func isMeantFor(r *http.Request, who Operator) bool {
	shown, err := url.PathUnescape(r.Header.Get(userHeader))
	return err == nil && (shown == "" || shown == who.Name)
}

func operator(ctx context.Context) Operator {
	who, _ := ctx.Value(operatorKey{}).(Operator)
	return who
}
