//go:build full

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/oauth2-proxy/mockoidc"
	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

// identityProvider is an OpenID Connect provider that can be made to fail.
type identityProvider struct {
	*mockoidc.MockOIDC
	down atomic.Bool
	// prompt is that of the latest sign-in.
	prompt atomic.Pointer[string]
}

func (d *consoleFixture) addIdentityProvider() *identityProvider {
	d.t.Helper()
	mock, err := mockoidc.NewServer(nil)
	if err != nil {
		d.t.Fatal(err)
	}
	p := &identityProvider{MockOIDC: mock}
	_ = mock.AddMiddleware(func(next http.Handler) http.Handler { // it fails only after the start
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == mockoidc.AuthorizationEndpoint {
				p.prompt.Store(new(r.URL.Query().Get("prompt")))
			}
			if p.down.Load() {
				http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
				return
			}
			next.ServeHTTP(w, r)
		})
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		d.t.Fatal(err)
	}
	if err := mock.Start(listener, nil); err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = mock.Server.Close() })
	d.Env = append(d.Env, "OIDC_SECRET="+mock.ClientSecret)
	d.set("admin", fmt.Sprintf(`oidc: {issuer: %q, client_id: %q, client_secret: "${OIDC_SECRET}", roles: {on-call: operator, staff: viewer}}`, mock.Issuer(), mock.ClientID))
	return p
}

func (p *identityProvider) nextIs(name string, groups ...string) {
	p.QueueUser(&mockoidc.MockUser{Subject: name, Email: name + "@example.com", EmailVerified: true, Groups: groups})
}

// replica starts another console on the same pipeline.
func (d *consoleFixture) replica() *consoleFixture {
	other := &consoleFixture{pipeline: d.pipeline}
	other.server = d.Start("serve", "--roles", "console", "--admin-listen", harness.FreeAddress(d.t), "--data-dir", d.t.TempDir())
	other.server.Await("hookline is ready")
	other.admin = "http://" + regexp.MustCompile(`admin=(\S+)`).FindStringSubmatch(other.server.Output())[1]
	return other
}

// expect sends a request, and checks its status and a part of its answer.
func (d *consoleFixture) expect(token, method, path, body string, status int, text string) string {
	d.t.Helper()
	got, answer := d.call(token, method, path, body)
	if got != status || !strings.Contains(answer, text) {
		d.t.Fatalf("%s %s: got %d %s, want %d with %q", method, path, got, answer, status, text)
	}
	return answer
}

func (d *consoleFixture) sessionOf(token string) string {
	d.t.Helper()
	return gjson.Get(d.expect("", http.MethodPost, "/api/session", fmt.Sprintf(`{"token":%q}`, token), 200, ""), "session").String()
}

const startSignIn = `{"redirect_uri":"http://127.0.0.1/"}`

// visitProvider does what a browser does, and returns the body that finishes the sign-in.
func (d *consoleFixture) visitProvider() string {
	d.t.Helper()
	start := gjson.Parse(d.expect("", http.MethodPost, "/api/session/oidc", startSignIn, 200, ""))
	request, err := http.NewRequestWithContext(d.t.Context(), http.MethodGet, start.Get("url").String(), nil)
	if err != nil {
		d.t.Fatal(err)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		d.t.Fatal(err)
	}
	defer response.Body.Close()
	back, err := response.Location()
	if err != nil {
		d.t.Fatal(err)
	}
	return fmt.Sprintf(`{"oidc":{"code":%q,"verifier":%s,"redirect_uri":"http://127.0.0.1/"}}`, back.Query().Get("code"), start.Get("verifier").Raw)
}

func TestSingleSignOnAcrossReplicasReloadsAndAnOutage(t *testing.T) {
	d := newConsoleFixture(t)
	withoutSecret := d.Env
	provider := d.addIdentityProvider()
	withSecret := d.Env

	d.Env = withoutSecret
	d.Run("config", "check", "--roles", "ingress,processors,sink")
	if _, err := d.Try("config", "check"); err == nil || !strings.Contains(err.Error(), "OIDC_SECRET") {
		t.Errorf("config check without the secret: %v", err)
	}
	provider.down.Store(true)
	d.Env = withSecret
	d.start()
	other := d.replica()
	d.expect("", http.MethodPost, "/api/session/oidc", startSignIn, 503, "down for maintenance")
	d.expect(d.sessionOf(onCallToken), http.MethodGet, "/api/session", "", 200, "on-call")
	d.expect("", http.MethodGet, "/metrics", "", 200, `outcome="unavailable"`)
	d.Env = withoutSecret
	_ = d.diagnoses(`WARN +sign-in +cannot read the settings`)
	provider.down.Store(false)
	_ = d.diagnoses(`ok +sign-in`)

	provider.nextIs("eve", "sales")
	d.expect("", http.MethodPost, "/api/session", d.visitProvider(), 403, "no role here for eve@example.com")
	provider.nextIs("ann", "staff", "sales", "on-call")
	proof := d.visitProvider()
	session := gjson.Get(other.expect("", http.MethodPost, "/api/session", proof, 200, ""), "session").String()
	d.expect("", http.MethodPost, "/api/session", proof, 401, "was used")
	provider.down.Store(true)
	d.expect(session, http.MethodPost, "/api/processors/app/pause", "{}", 200, "")
	d.await("/api/changes", `#(kind=="pause").actor`, `"ann@example.com"`)

	d.reloadWith("on-call: operator, ", "", d.server, other.server)
	other.expect(session, http.MethodPost, "/api/processors/app/resume", "{}", 403, "has the role viewer")
	d.reloadWith("staff: viewer", "finance: viewer", d.server, other.server)
	other.expect(session, http.MethodGet, "/api/session", "", 401, "no longer gives it access")
	if log := d.server.Output() + other.server.Output(); strings.Contains(log, provider.ClientSecret) || strings.Contains(log, session) {
		t.Error("the log holds the client's secret or a session")
	}
}

func TestASignOutEndsTheSessionOnEveryReplica(t *testing.T) {
	broker := harness.PrivateKafka(t)
	d := &consoleFixture{pipeline: newPipeline(t, broker.Config, nil)}
	d.set("admin", "token: "+adminToken)
	a, b := d.replica(), d.replica()
	kept := a.sessionOf(adminToken)
	var ended string
	for range 20 {
		ended = a.sessionOf(adminToken)
		b.expect(ended, http.MethodGet, "/api/session", "", 200, "admin")
		a.expect(ended, http.MethodDelete, "/api/session", "", 200, "")
		b.expect(ended, http.MethodGet, "/api/session", "", 401, "was signed out")
	}
	a.expect(adminToken, http.MethodDelete, "/api/session", "", 422, "a token cannot be signed out")
	a.expect(ended, http.MethodGet, "/debug/pprof/", "", 401, "")
	b.server.Kill()
	b = d.replica()
	b.expect(ended, http.MethodGet, "/api/session", "", 401, "was signed out")
	b.expect(kept, http.MethodGet, "/api/session", "", 200, "admin")

	// Without Kafka, what is known still holds, and a replica that knows nothing trusts only newer sessions.
	broker.Stop()
	b.expect(ended, http.MethodGet, "/api/session", "", 401, "was signed out")
	b.expect(kept, http.MethodGet, "/api/session", "", 200, "admin")
	late := d.replica()
	late.expect(ended, http.MethodGet, "/api/session", "", 401, "has not reached Kafka")
	late.expect(late.sessionOf(adminToken), http.MethodGet, "/api/session", "", 200, "admin")
	a.expect(kept, http.MethodDelete, "/api/session", "", 503, "when Kafka is back")
	a.expect(kept, http.MethodGet, "/api/session", "", 401, "was signed out")
	broker.Start()
	harness.Eventually(t, "the sign-out to reach the other replica", func() bool {
		status, _ := b.call(kept, http.MethodGet, "/api/session", "")
		return status == http.StatusUnauthorized
	})
}

func TestReadsOfPersonalDataAreRecordedUnderTheReadersName(t *testing.T) {
	d := newRolesFixture(t)
	olga := tokenOfRole["operator"]
	for range 3 {
		d.expect(olga, http.MethodGet, "/api/event?id=evt_waiting&source=billing", "", 200, privateMark)
		d.expect(tokenOfRole["viewer"], http.MethodGet, "/api/event?id=evt_waiting", "", 200, "")
	}
	d.expect(olga, http.MethodGet, "/api/event?id=evt_none", "", 404, "")
	d.expect(olga, http.MethodGet, "/api/dead-letters.csv?processor=app&error="+privateMark, "", 200, "evt_dead")

	for range 2 {
		for _, list := range []string{"/api/dead-letters?source=billing&limit=5", "/api/waiting?processor=app"} {
			d.expect(tokenOfRole["support"], http.MethodGet, list, "", 200, privateMark+"Answer")
			d.expect(tokenOfRole["viewer"], http.MethodGet, list, "", 200, "evt_")
		}
	}
	d.expect(olga, http.MethodGet, "/api/dead-letters?source=code", "", 200, `"count":0`)

	handler := harness.NewRecorder(t, nil)
	listen := []string{"listen", "--console", d.admin, "--to", handler.URL, "--source", "billing"}
	d.Env = append(d.Env, "HOOKLINE_TOKEN="+tokenOfRole["viewer"])
	if _, err := d.Try(listen...); err == nil || !strings.Contains(err.Error(), "needs the role support") {
		t.Errorf("a viewer listens: %v", err)
	}
	d.Env = append(d.Env, "HOOKLINE_TOKEN="+olga)
	d.Start(listen...)

	changes := d.await("/api/changes", `#(actor=="olga")#.[kind,detail]`,
		`[["listen","events, source billing"],["export","dead-letters.csv, narrowed by error, processor app"],["read_payload","event evt_waiting"]]`)
	d.await("/api/changes", `#(kind=="read_answers")#.[actor,detail]`, `[["sam","waiting, processor app"],["sam","dead-letters, source billing"],["sam","waiting"]]`)
	if strings.Contains(changes, "vera") || strings.Contains(changes, privateMark) {
		t.Errorf("Activity has a viewer's read, or what was searched for: %s", changes)
	}
	d.await("/api/overview", `changes.#(actor!="")#`, "[]")
}
