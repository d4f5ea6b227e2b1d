package sso

import (
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/hookline/hookline/internal/setting"
)

const redirectURI = "http://127.0.0.1/console/"

// user has JSON that replaces or adds to the ID token's claims, and JSON for the userinfo endpoint.
type user struct{ idToken, userInfo string }

func (user) ID() string { return "u1" }

func (u user) Userinfo([]string) ([]byte, error) { return []byte(u.userInfo), nil }

func (u user) Claims(_ []string, standard *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	all := jwt.MapClaims{}
	encoded, err := json.Marshal(standard)
	return all, errors.Join(err, json.Unmarshal(encoded, &all), json.Unmarshal([]byte(u.idToken), &all))
}

func TestWhoTheProviderSignsIn(t *testing.T) {
	const ann, bare = `{"email":"ann@example.com","groups":["a","b"]}`, `{"sub":"u1"}`
	for name, c := range map[string]struct {
		user    user
		config  func(*Config)
		proof   func(*SignInProof)
		want    Person
		refusal string
	}{
		"email and groups":    {user: user{idToken: ann}, want: Person{"ann@example.com", []string{"a", "b"}}},
		"groups in userinfo":  {user: user{`{"preferred_username":"ann"}`, `{"sub":"u1","groups":"a"}`}, want: Person{"ann", []string{"a"}}},
		"an unverified email": {user: user{`{"email":"boss@example.com","email_verified":false}`, bare}, want: Person{Name: "u1"}},
		"a nested claim": {
			user:   user{idToken: `{"upn":"ann","realm_access":{"roles":["a"]}}`},
			config: func(c *Config) { c.RolesClaim, c.NameClaim = "realm_access.roles", "upn" }, want: Person{"ann", []string{"a"}},
		},
		"a claim named by a URL": {
			user:   user{idToken: `{"email":"ann@example.com","https://example.com/roles":["a"]}`},
			config: func(c *Config) { c.RolesClaim = "https://example.com/roles" }, want: Person{"ann@example.com", []string{"a"}},
		},
		"no name":                {user: user{ann, bare}, config: func(c *Config) { c.NameClaim = "upn" }, refusal: `no claim "upn"`},
		"another's userinfo":     {user: user{`{}`, `{"sub":"u2","groups":["a"]}`}, refusal: "somebody else"},
		"another client's token": {user: user{idToken: `{"aud":"other"}`}, refusal: "audience"},
		"another issuer's token": {user: user{idToken: `{"iss":"https://other.example"}`}, refusal: "different provider"},
		"an expired token":       {user: user{idToken: `{"exp":1}`}, refusal: "expired"},
		"another nonce":          {user: user{idToken: `{"nonce":"other"}`}, refusal: "another sign-in"},
		"another verifier":       {user: user{idToken: ann}, proof: func(p *SignInProof) { p.Verifier += "x" }, refusal: "sign in again"},
		"a wrong secret":         {user: user{idToken: ann}, config: func(c *Config) { c.ClientSecret = "the-wrong-secret" }, refusal: "check admin.oidc.client_id"},
	} {
		t.Run(name, func(t *testing.T) {
			provider, err := mockoidc.Run()
			if err != nil {
				t.Fatal(err)
			}
			defer provider.Server.Close()
			provider.QueueUser(c.user)
			cfg := Config{Issuer: provider.Issuer(), ClientID: provider.ClientID, ClientSecret: setting.Secret(provider.ClientSecret), RolesClaim: "groups"}
			if c.config != nil {
				c.config(&cfg)
			}
			client, err := New(cfg)
			if err != nil {
				t.Fatal(err)
			}
			proof := visitProvider(t, client)
			if c.proof != nil {
				c.proof(&proof)
			}
			got, err := client.Finish(t.Context(), proof)
			if c.refusal == "" && (err != nil || !reflect.DeepEqual(got, c.want)) {
				t.Errorf("got %+v, %v", got, err)
			}
			if c.refusal != "" && (!errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), cfg.ClientSecret.Reveal())) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func visitProvider(t *testing.T, client *Client) SignInProof {
	t.Helper()
	start, err := client.Start(t.Context(), redirectURI, false)
	if err != nil {
		t.Fatal(err)
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, start.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := client.http.Transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	back, err := response.Location()
	if err != nil || back.Query().Get("state") != start.State || request.URL.Query().Get("code_challenge_method") != "S256" {
		t.Fatalf("%s led to %v: %v", start.URL, back, err)
	}
	return SignInProof{Code: back.Query().Get("code"), Verifier: start.Verifier, RedirectURI: redirectURI}
}
