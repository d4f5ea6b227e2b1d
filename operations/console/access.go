package console

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/setting"
)

// Operator is the bearer of a token.
type Operator struct {
	Name     string     `json:"name"`
	Role     AccessRole `json:"role" enum:"viewer,support,operator"`
	ReadOnly bool       `json:"read_only" doc:"True unless the role is operator"`

	token setting.Secret
	// until is the end of the session, if it came with one.
	until time.Time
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

// sessionLifetime covers a shift on call.
const sessionLifetime = 12 * time.Hour

// session is what a browser keeps in place of a token. Every replica can check it, and it ends when
// the token is replaced. It is no cookie: a browser would send one to every other port of the host,
// and with requests that another site makes.
func session(token setting.Secret, until time.Time) string {
	end := strconv.FormatInt(until.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(token.Reveal()))
	mac.Write([]byte("hookline session " + end))
	return end + "." + hex.EncodeToString(mac.Sum(nil))
}

// find returns who holds a token or a session.
func (k keyring) find(given string, now time.Time) (Operator, bool) {
	end, _, _ := strings.Cut(given, ".")
	seconds, _ := strconv.ParseInt(end, 10, 64) // what is no session ended in 1970
	until := time.Unix(seconds, 0)
	for name, key := range k {
		who := Operator{Name: name, Role: key.role(), ReadOnly: key.role() != RoleOperator, token: key.Token}
		if constantTimeEqual(given, key.Token.Reveal()) {
			return who, true
		}
		who.until = until
		if now.Before(until) && constantTimeEqual(given, session(key.Token, until)) {
			return who, true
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

// admit returns who sent a request, or else refuses it.
func (k keyring) admit(w http.ResponseWriter, given string, acts bool) (Operator, bool) {
	who, known := k.find(given, time.Now())
	switch {
	case len(k) == 0:
		refuse(w, http.StatusForbidden, "set admin.token in the config to use this")
	case !known:
		w.Header().Set("WWW-Authenticate", "Bearer")
		refuse(w, http.StatusUnauthorized, `send admin.token, or one of admin.tokens, as "Authorization: Bearer TOKEN"`)
	case acts && who.ReadOnly:
		refuse(w, http.StatusForbidden, who.Name+" has the role "+string(who.Role)+", and this needs the role operator")
	default:
		return who, true
	}
	return who, false
}

type operatorKey struct{}

// guard admits the bearer of any token. Each route then asks for its own [permission].
func (k keyring) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if who, ok := k.admit(w, bearer(r), false); ok {
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), operatorKey{}, who)))
		}
	})
}

func operator(ctx context.Context) Operator {
	who, _ := ctx.Value(operatorKey{}).(Operator)
	return who
}
