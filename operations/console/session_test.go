package console

import (
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/setting"
)

func sessionOf(name string, key setting.Secret, lifetime time.Duration, groups ...string) string {
	session := newSession(name, groups, lifetime)
	return session.sign(key).Session
}

func TestASessionHasTheRoleThatTheConfigGivesNow(t *testing.T) {
	cfg := testConfig()
	cfg.OIDC = &OIDCConfig{ClientSecret: "the-secret-of-the-client", Roles: map[string]AccessRole{"staff": RoleViewer, "on-call": RoleOperator}}
	otherClaim := *cfg.OIDC
	otherClaim.RolesClaim = "roles"
	_, ask := asker(cfg)
	key := cfg.OIDC.sessionKey()
	for session, want := range map[string]string{
		sessionOf("ann", key, time.Hour, "on-call", "staff"):            `["ann","operator"]`,
		sessionOf("bob", key, time.Hour, "staff", "since removed"):      `["bob","viewer"]`,
		sessionOf("admin", key, time.Hour, "staff"):                     `["admin (single sign-on)","viewer"]`,
		sessionOf("viewer", viewerToken, time.Hour):                     `["viewer","support"]`,
		sessionOf("ann", key, -time.Second, "staff"):                    "its time was up",
		sessionOf("ann", key, time.Hour, "since removed"):               "no longer gives it access",
		sessionOf("ann", otherClaim.sessionKey(), time.Hour, "on-call"): "no longer gives it access",
		sessionOf("admin", viewerToken, time.Hour):                      "no longer gives it access",
		sessionOf("admin", key, time.Hour):                              "no longer gives it access",
		sessionOf("viewer", viewerToken, time.Hour, "on-call"):          "no longer gives it access",
		sessionOf("since removed", "", time.Hour):                       "no longer gives it access",
		sessionPrefix + "e30":                                           "send admin.token",
	} {
		got := gjson.Get(ask("GET", sessionPath, session, "").Body.String(), "[name,role,detail]").Raw
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestARequestUnderAnotherNameThanThePageShowsIsRefused(t *testing.T) {
	_, ask := asker(Config{Tokens: map[string]Token{"Zoë B": {Token: adminToken}}})
	if answer := ask("POST", "/api/processors/app/pause", adminToken, "{}", userHeader, "ann"); answer.Code != 412 {
		t.Errorf("under another name: got %d", answer.Code)
	}
	if answer := ask("GET", sessionPath, adminToken, "", userHeader, "Zo%C3%AB%20B"); answer.Code != 200 {
		t.Errorf("under her own: got %d", answer.Code)
	}
}

func TestEachFaultOfTheOIDCSectionIsNamed(t *testing.T) {
	file, err := setting.Parse("hookline.yaml", []byte(`admin: {oidc: {issuer: "http://id.example.com", client_secret: short, roles: {on-call: boss}, session_lifetime: 1s}}`))
	if err != nil {
		t.Fatal(err)
	}
	err = (&Config{OIDC: &OIDCConfig{}}).readOIDC(file)
	for _, want := range []string{"oidc.issuer: ", "oidc.client_id: is required", "client_secret: needs 16", `roles.on-call: "boss" is not a role`, "session_lifetime: must be"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}
