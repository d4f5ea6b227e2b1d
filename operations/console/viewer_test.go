package console

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/sinks/analytics"
)

func TestAViewersCopyHasNoPrivateTextAndLeavesTheOriginal(t *testing.T) {
	type embedded struct {
		LastError string `json:"last_error"`
	}
	original := &struct {
		embedded
		Letters  map[string][]deadletters.Letter `json:"letters"`
		Verdicts []analytics.Verdict             `json:"verdicts"`
		Headers  map[string]string               `json:"headers"`
		Body     []byte                          `json:"body"`
		Example  string                          `json:"example" private:"true"`
	}{
		embedded: embedded{"private"},
		Letters:  map[string][]deadletters.Letter{"payload": {{EventID: "evt_1", Error: "HTTP 502 private", Response: "private"}}},
		Verdicts: []analytics.Verdict{{Processor: "app", Detail: "private"}, {Detail: "bad_signature"}},
		Headers:  map[string]string{"private": "private"}, Body: []byte("private"), Example: "private",
	}
	encode := func(value reflect.Value) string {
		encoded, err := json.Marshal(value.Interface())
		if err != nil {
			t.Fatal(err)
		}
		return string(encoded)
	}
	before := encode(reflect.ValueOf(original))
	shown := encode(viewersCopy(reflect.ValueOf(original), false))
	kept := gjson.Get(shown, "[letters.payload.0.event_id,letters.payload.0.error,verdicts.1.detail,body]").Raw
	if strings.Contains(shown, "private") || kept != `["evt_1","HTTP 502","bad_signature",""]` {
		t.Errorf("a viewer gets %s", shown)
	}
	if after := encode(reflect.ValueOf(original)); after != before {
		t.Errorf("the original became %s", after)
	}
}

func TestEveryOperationNamesItsRole(t *testing.T) {
	c, ask := asker(testConfig())
	if got := strings.Join(c.publicRoutes, ", "); got != "GET /api/session/methods, POST /api/session/oidc, POST /api/session" {
		t.Errorf("these need no sign-in: %s", got)
	}
	for path, item := range gjson.Get(ask("GET", "/api/openapi.json", adminToken, "").Body.String(), "paths").Map() {
		for method, operation := range item.Map() {
			if operation.Get(roleExtension).Exists() || slices.Contains(c.publicRoutes, strings.ToUpper(method)+" "+path) {
				continue
			}
			t.Errorf("%s %s names no role: add it with route or register", method, path)
		}
	}
}

func TestATokensRoleIsChecked(t *testing.T) {
	cfg := testConfig()
	cfg.Tokens = map[string]Token{"a": {Token: viewerToken, Role: "admin"}, "b": {Token: viewerToken + "b", Role: RoleOperator, ReadOnly: true}}
	err := cfg.Validate()
	for _, want := range []string{`tokens.a.role: "admin" is not a role`, "tokens.b.read_only: contradicts"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}
