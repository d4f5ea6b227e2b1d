package console

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/kafka"
)

var update = flag.Bool("update", false, "write docs/openapi.json")

const adminToken, viewerToken = "0123456789abcdef", "fedcba9876543210"

func testConfig() Config {
	return Config{Listen: "0.0.0.0:8081", Token: adminToken, Tokens: map[string]Token{"viewer": {Token: viewerToken, ReadOnly: true}}}
}

// asker sends requests to a console with no services behind it, so a request that gets past the guard panics.
func asker(cfg Config) (*Console, func(method, path, token, body string, header ...string) *httptest.ResponseRecorder) {
	c := newConsole(cfg, Pipeline{Cluster: &kafka.Cluster{}})
	c.signOuts.kafkaDown = true
	handler := Handler(cfg, prometheus.NewRegistry(), func() error { return nil }, func() http.Handler { return c })
	return c, func(method, path, token, body string, header ...string) *httptest.ResponseRecorder {
		request, answer := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
		header = append(header, "Authorization", "Bearer "+token)
		for i := 0; i < len(header); i += 2 {
			request.Header.Set(header[i], header[i+1])
		}
		handler.ServeHTTP(answer, request)
		return answer
	}
}

func TestTheOpenAPIFileIsWhatIsServed(t *testing.T) {
	const path = "../../docs/openapi.json"
	_, ask := asker(testConfig())
	var served bytes.Buffer
	if err := json.Indent(&served, ask("GET", "/api/openapi.json", viewerToken, "").Body.Bytes(), "", " "); err != nil {
		t.Fatal(err)
	}
	served.WriteByte('\n')
	if *update {
		if err := os.WriteFile(path, served.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if file, err := os.ReadFile(path); err != nil || !bytes.Equal(file, served.Bytes()) {
		t.Errorf("docs/openapi.json is out of date (%v): run `go test ./operations/console -run OpenAPI -update`", err)
	}
}

func TestEveryOperationIsGuarded(t *testing.T) {
	c, ask := asker(testConfig())
	_, askClosed := asker(Config{})
	want := func(status int, answer *httptest.ResponseRecorder, what ...string) {
		t.Helper()
		if answer.Code != status {
			t.Errorf("%s: got %d, want %d", what, answer.Code, status)
		}
	}
	paths := c.api.OpenAPI().Paths
	if len(paths) < 10 {
		t.Fatalf("only %d paths", len(paths))
	}
	want(401, ask("GET", "/api/openapi.json", "", ""), "the description")
	want(403, ask("GET", "/debug/pprof/", viewerToken, ""), "a profile, read-only")
	for path, item := range paths {
		path = strings.ReplaceAll(path, "{name}", "app")
		if item.Get != nil && !slices.Contains(c.publicRoutes, "GET "+path) {
			want(401, ask("GET", path, "", ""), path, "no token")
			want(401, ask("GET", path, sessionOf("admin", adminToken, -time.Second), ""), path, "an old session")
			want(401, ask("GET", path, sessionOf("admin", "a token since replaced", time.Hour), ""), path, "another token's session")
			want(403, askClosed("GET", path, "", ""), path, "no token in the config")
		}
		if item.Post == nil {
			continue
		}
		want(403, ask("POST", path, adminToken, "{}", "Sec-Fetch-Site", "same-site"), path, "from another port")
		want(403, ask("POST", path, adminToken, "{}", "Origin", "https://other.example"), path, "from another site")
		if !slices.Contains(c.publicRoutes, "POST "+path) {
			want(401, ask("POST", path, "wrong", "{}"), path, "a wrong token")
			want(403, ask("POST", path, viewerToken, "{}"), path, "read-only")
			want(403, ask("POST", path, sessionOf("viewer", viewerToken, time.Hour), "{}"), path, "a read-only session")
		}
	}
}

func TestTheLinkSignsInOnceAndHoldsNoToken(t *testing.T) {
	for _, cfg := range []Config{testConfig(), {Listen: ":8081"}} {
		cfg.OfferLink()
		code, found := strings.CutPrefix(cfg.Link(), "http://127.0.0.1:8081/#code=")
		if !found || strings.Contains(code, cfg.Token.Reveal()) {
			t.Fatalf("the link is %s", cfg.Link())
		}
		_, ask := asker(cfg)
		signIn := func(field, value string) string {
			return gjson.Get(ask("POST", sessionPath, "", `{"`+field+`":"`+value+`"}`).Body.String(), "session").String()
		}
		if signIn("code", "wrong") != "" || ask("GET", sessionPath, code, "").Code != 401 {
			t.Error("a wrong code signs in, or the code is a token")
		}
		session := signIn("code", code)
		if name := gjson.Get(ask("GET", sessionPath, session, "").Body.String(), "name").String(); name != "admin" {
			t.Errorf("signed in as %q", name)
		}
		if signIn("code", code) != "" || signIn("token", session) != "" {
			t.Error("the link works twice, or a session renews itself")
		}
	}
}

func TestThePagesLoadNothingFromElsewhere(t *testing.T) {
	_, ask := asker(testConfig())
	files, err := fs.Glob(web, "web/*")
	if err != nil || len(files) == 0 {
		t.Fatalf("found the pages %v: %v", files, err)
	}
	for _, file := range files {
		answer := ask("GET", strings.TrimSuffix(strings.TrimPrefix(file, "web"), "index.html"), "", "")
		if answer.Code != 200 || answer.Header().Get("Content-Security-Policy") != policy {
			t.Errorf("%s: got %d %v", file, answer.Code, answer.Header())
		}
		for _, address := range regexp.MustCompile(`https?://[^\s'"]+`).FindAllString(answer.Body.String(), -1) {
			if address != "http://www.w3.org/2000/svg" {
				t.Errorf("%s names %s", file, address)
			}
		}
	}
}

func TestNamedTokensMustTellWhoActed(t *testing.T) {
	cfg := testConfig()
	cfg.Tokens = map[string]Token{"admin": {Token: viewerToken}, "copy": {Token: adminToken + "\n"}, "empty": {}}
	err := cfg.Validate()
	for _, want := range []string{`"admin" cannot name`, "tokens.copy.token: is the same as token", "tokens.empty.token: needs 16"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in %v", want, err)
		}
	}
}

func TestAChartsStepShowsItsWorstSample(t *testing.T) {
	var p sampler
	began := time.Now().Truncate(time.Minute)
	p.add(Sample{At: began.Add(-8 * 24 * time.Hour)})
	for i, lag := range []float64{1, 9, 2, 3} {
		p.add(Sample{At: began.Add(time.Duration(i) * 25 * time.Second), LagSeconds: lag})
	}
	if steps := p.steps(nil, began, time.Minute); len(p.samples) != 4 || len(steps) != 2 || steps[0].LagSeconds != 9 || steps[1].LagSeconds != 3 {
		t.Errorf("got %v from %v", steps, p.samples)
	}
}
