package console

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/setting"
)

// sessionLifetime covers a shift on call.
const sessionLifetime = 12 * time.Hour

const sessionPrefix = "session."

// sessionClaims is what a browser keeps in place of a token. It is signed, so that every replica can check it
// while Kafka is down. It holds no role: each request gets the one that the config gives then. It is no
// cookie, which a browser would send to every other port of the host, and with requests that another site makes.
type sessionClaims struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Groups are those of the person's that had a role. A token's session has none.
	Groups []string  `json:"groups,omitempty"`
	Began  time.Time `json:"began"`
	Until  time.Time `json:"until"`
}

func newSession(name string, groups []string, lifetime time.Duration) sessionClaims {
	now := time.Now()
	return sessionClaims{ID: rand.Text(), Name: name, Groups: groups, Began: now, Until: now.Add(lifetime).Truncate(time.Second)}
}

// sign returns the session as a bearer token.
func (s *sessionClaims) sign(key setting.Secret) Session {
	encoded, _ := json.Marshal(s) // it has only strings and times
	text := sessionPrefix + base64.RawURLEncoding.EncodeToString(encoded)
	return Session{Session: withSignature(text, key), ExpiresAt: s.Until}
}

func withSignature(text string, key setting.Secret) string {
	mac := hmac.New(sha256.New, []byte(key.Reveal()))
	mac.Write([]byte(text))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// parseSession reads what a bearer token claims. None of it is to be trusted until [isSignedBy] says so.
func parseSession(given string) (claims sessionClaims, isSession bool) {
	rest, hasPrefix := strings.CutPrefix(given, sessionPrefix)
	text, _, hasSignature := strings.Cut(rest, ".")
	encoded, err := base64.RawURLEncoding.DecodeString(text)
	if !hasPrefix || !hasSignature || err != nil {
		return claims, false
	}
	err = json.Unmarshal(encoded, &claims)
	return claims, err == nil
}

// isSignedBy takes a session that [parseSession] has accepted.
func isSignedBy(given string, key setting.Secret) bool {
	return key != "" && constantTimeEqual(given, withSignature(given[:strings.LastIndex(given, ".")], key))
}
