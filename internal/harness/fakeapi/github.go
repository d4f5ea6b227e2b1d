package fakeapi

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// GitHubDelivery is one attempt to deliver an issues event. Attempts for one event share the GUID.
type GitHubDelivery struct {
	GUID, Action string
	Issue        int
	At           time.Time
	Status       int
	// Form is set for a webhook that posts forms, and Gone for a payload that GitHub has dropped.
	Form, Gone bool
}

// Payload is the event's JSON.
func (d GitHubDelivery) Payload() string {
	return fmt.Sprintf(`{"action":%q,"issue":{"id":%d,"updated_at":%q},"installation":{"id":77}}`, d.Action, d.Issue, d.At.UTC().Format(time.RFC3339))
}

// GitHub serves one log of deliveries as hook 42 of repository acme/shop and of organisation acme,
// and as app 1234's.
type GitHub struct {
	Server
	deliveries []GitHubDelivery
}

// firstDelivery has 19 digits, which a float would round.
const firstDelivery = 3_800_000_000_000_000_001

// NewGitHub serves until the test ends. app is the app's public key, or nil.
func NewGitHub(t testing.TB, hookURL string, app *rsa.PublicKey) *GitHub {
	g, mux := &GitHub{}, http.NewServeMux()
	for _, hooks := range []string{"/repos/acme/shop/hooks", "/orgs/acme/hooks"} {
		mux.HandleFunc("GET "+hooks, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `[{"id":41,"config":{"url":"https://ci.example.com/hook"}},{"id":42,"config":{"url":%q}}]`, hookURL)
		})
	}
	for _, hook := range []string{"/repos/acme/shop/hooks/42", "/orgs/acme/hooks/42", "/app/hook"} {
		mux.HandleFunc("GET "+hook+"/deliveries", g.list)
		mux.HandleFunc("GET "+hook+"/deliveries/{id}", g.get)
	}
	g.start(t, func(r *http.Request) bool {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if strings.HasPrefix(r.URL.Path, "/app/") {
			return app != nil && validJWT(token, app)
		}
		return token == Key
	}, mux)
	return g
}

func validJWT(token string, key *rsa.PublicKey) bool {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return false
	}
	decode := func(part string) []byte {
		decoded, _ := base64.RawURLEncoding.DecodeString(part) // garbage fails below
		return decoded
	}
	digest, claims, now := sha256.Sum256([]byte(parts[0]+"."+parts[1])), gjson.ParseBytes(decode(parts[1])), time.Now().Unix()
	return rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], decode(parts[2])) == nil && gjson.GetBytes(decode(parts[0]), "alg").Str == "RS256" &&
		claims.Get("iss").String() == "1234" && claims.Get("iat").Int() <= now && claims.Get("exp").Int() > now && claims.Get("exp").Int() <= now+600
}

// Add logs attempts, oldest first.
func (g *GitHub) Add(deliveries ...GitHubDelivery) {
	g.locked(func() { g.deliveries = append(g.deliveries, deliveries...) })
}

func (g *GitHub) row(i int, more string) string {
	d := g.deliveries[i]
	return fmt.Sprintf(`{"id":%d,"guid":%q,"delivered_at":%q,"status_code":%d,"event":"issues","action":%q,"installation_id":77%s}`,
		firstDelivery+i, d.GUID, d.At.UTC().Format(time.RFC3339), d.Status, d.Action, more)
}

func (g *GitHub) list(w http.ResponseWriter, r *http.Request) {
	size := min(number(r.URL.Query().Get("per_page"), 30), 100)
	i := number(strings.TrimPrefix(r.URL.Query().Get("cursor"), "v1_"), len(g.deliveries)-1)
	var rows []string
	for ; i >= 0 && len(rows) < size; i-- {
		rows = append(rows, g.row(i, ""))
	}
	if i >= 0 {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?per_page=%d&cursor=v1_%d>; rel="next"`, g.URL, r.URL.Path, size, i))
	}
	fmt.Fprintf(w, "[%s]", strings.Join(rows, ","))
}

func (g *GitHub) get(w http.ResponseWriter, r *http.Request) {
	i := number(r.PathValue("id"), 0) - firstDelivery
	if i < 0 || i >= len(g.deliveries) || g.deliveries[i].Gone {
		Answer(w, http.StatusNotFound, `{"message":"Not Found"}`)
		return
	}
	d, contentType := g.deliveries[i], "application/json"
	if d.Form {
		contentType = "application/x-www-form-urlencoded"
	}
	fmt.Fprint(w, g.row(i, fmt.Sprintf(`,"request":{"headers":{"content-type":%q,"X-GitHub-Delivery":%q,"X-GitHub-Event":"issues","X-Hub-Signature-256":"sha256=00"},"payload":%s}`,
		contentType, d.GUID, d.Payload())))
}
