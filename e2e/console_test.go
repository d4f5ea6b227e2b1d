package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

const (
	adminToken  = "admin-token-for-end-to-end"
	onCallToken = "on-call-token-for-end-to-end"
	viewerToken = "viewer-token-for-end-to-end"
	// clientSecret is a field that Stripe's preset redacts.
	clientSecret = "pi_1_secret_hidden"
	markup       = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`
)

// consoleFixture is a pipeline with named tokens, whose handler fails events of type invoice.paid until it is fixed.
type consoleFixture struct {
	*pipeline
	server *harness.Running
	admin  string
	fixed  atomic.Bool
}

func newConsoleFixture(t *testing.T, more ...string) *consoleFixture {
	d := &consoleFixture{}
	d.pipeline = newPipeline(t, harness.Kafka(t), func(w http.ResponseWriter, call harness.Call) {
		if call.Header.Get("Hookline-Event-Type") == "invoice.paid" && !d.fixed.Load() {
			w.WriteHeader(http.StatusInternalServerError)
			_ = json.NewEncoder(w).Encode(map[string]string{"error": "no plan " + fmt.Sprint(time.Now().UnixNano()), "client_secret": clientSecret})
		} else if strings.Contains(string(call.Body), "<script>") && !d.fixed.Load() {
			http.Error(w, "=1+1 "+markup+"\x1b[2J", http.StatusBadRequest)
		}
	}, more...)
	d.editConfig(func(text string) string {
		return strings.Replace(text, "admin: {", fmt.Sprintf("admin: {token: %s, tokens: {on-call: {token: %s}, viewer: {token: %s, read_only: true}}, ",
			adminToken, onCallToken, viewerToken), 1)
	})
	return d
}

func (d *consoleFixture) start(roles ...string) *consoleFixture {
	d.server = d.serve(roles...)
	d.admin = "http://" + regexp.MustCompile(`admin=(\S+)`).FindStringSubmatch(d.server.Output())[1]
	return d
}

func (d *consoleFixture) receive(id, eventType, object, note string) {
	d.t.Helper()
	quoted := func(text string) []byte { encoded, _ := json.Marshal(text); return encoded }
	body := fmt.Sprintf(`{"id":%s,"object":"event","type":%s,"created":1700000000,"data":{"object":{"id":%s,"object":"invoice","total":12345678901234567890,"client_secret":%q,"note":%q}}}`,
		quoted(id), quoted(eventType), quoted(object), clientSecret, note)
	if status := d.post("billing", body, signedByStripe(body, sourceSecret, time.Now())); status != http.StatusOK {
		d.t.Fatalf("event %s got %d", id, status)
	}
}

// call sends a request, and checks any JSON in the answer against the OpenAPI file.
func (d *consoleFixture) call(token, method, path, body string) (int, string) {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.t.Context(), method, d.admin+path, strings.NewReader(body))
	if err != nil {
		d.t.Fatal(err)
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		d.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		d.t.Fatal(err)
	}
	if response.StatusCode == http.StatusOK && response.Header.Get("Content-Type") == "application/json" {
		conforms(d.t, method, request.URL.Path, answer)
	}
	return response.StatusCode, string(answer)
}

func conforms(t *testing.T, method, path string, answer []byte) {
	t.Helper()
	file, err := os.ReadFile(filepath.Join("..", "docs", "openapi.json"))
	if err != nil {
		t.Fatal(err)
	}
	path = regexp.MustCompile(`(processors|sources)/[^/]+`).ReplaceAllString(path, "$1/{name}")
	described := gjson.GetBytes(file, "paths."+gjson.Escape(path)+"."+strings.ToLower(method)+".responses.200.content.application/json.schema")
	registry := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	for name, schema := range gjson.GetBytes(file, "components.schemas").Map() {
		registry.Map()[name] = schemaOf(schema)
	}
	var faults huma.ValidateResult
	huma.Validate(registry, schemaOf(described), huma.NewPathBuffer(nil, 0), huma.ModeReadFromServer, gjson.ParseBytes(answer).Value(), &faults)
	if !described.Exists() || len(faults.Errors) > 0 {
		t.Errorf("%s %s is not as docs/openapi.json says: %v", method, path, faults.Errors)
	}
}

// schemaOf reads the part of JSON Schema that describes an answer's shape.
func schemaOf(text gjson.Result) *huma.Schema {
	schema := &huma.Schema{Ref: text.Get("$ref").String(), Properties: map[string]*huma.Schema{}}
	if types := text.Get("type").Array(); len(types) > 0 {
		schema.Type, schema.Nullable = types[0].String(), len(types) > 1
	}
	for name, property := range text.Get("properties").Map() {
		schema.Properties[name] = schemaOf(property)
	}
	for _, name := range text.Get("required").Array() {
		schema.Required = append(schema.Required, name.String())
	}
	if items := text.Get("items"); items.Exists() {
		schema.Items = schemaOf(items)
	}
	if text.Get("additionalProperties").Type == gjson.False {
		schema.AdditionalProperties = false
	}
	schema.PrecomputeMessages()
	return schema
}

// await waits until the JSON at a gjson path in the answer to a GET is want, and returns the answer.
func (d *consoleFixture) await(path, at, want string) string {
	d.t.Helper()
	var answer, last string
	harness.Eventually(d.t, fmt.Sprintf("%s to have %s at %s", path, want, at), func() bool {
		_, answer = d.call(viewerToken, http.MethodGet, path, "")
		got := gjson.Get(answer, at).Raw
		if got != last && got != want {
			d.t.Logf("so far: %s", got)
		}
		last = got
		return got == want
	})
	return answer
}

func (d *consoleFixture) act(path, body string, want int64) {
	d.t.Helper()
	if status, answer := d.call(onCallToken, http.MethodPost, path, body); status != http.StatusOK || gjson.Get(answer, "count").Int() != want {
		d.t.Fatalf("%s with %s: got %d %s, want a count of %d", path, body, status, answer, want)
	}
}

func TestFromTheNumberToThePayloadToTheReplay(t *testing.T) {
	t.Parallel()
	d := newConsoleFixture(t).start()
	const odd = "evt_'; -- /../%\\ ? {a:String} $1 \x1b[2J"
	d.receive("evt_ok", "invoice.created", "in_1", "")
	d.receive("evt_ok", "invoice.created", "in_1", "")
	d.receive("evt_a", "invoice.paid", "in_1", "")
	d.receive("evt_b", "invoice.paid", "in_2", "")
	d.receive(odd, "=cmd|x", "in_3", markup)

	d.await("/api/overview", "[standing.now.open_dead_letters,traffic.total.deliveries,traffic.total.failed_calls,traffic.types.0.event_type,missing]", `[3,5,9,"invoice.paid",{}]`)
	letters := d.await("/api/dead-letters", "groups.#.count", "[2,1]")
	event := d.await("/api/event?id=evt_a", "[attempts.#.outcome,content.kept,dead_letters.#.status]", `[["failed","failed","dead"],"redacted",["open"]]`)
	if strings.Contains(letters+event, clientSecret) {
		t.Errorf("a redacted field shows:\n%s\n%s", letters, event)
	}
	d.await("/api/dead-letters?error="+clientSecret, "count", "0")
	d.await("/api/event?id=evt_ok", "deliveries.#.outcome", `["accepted","duplicate"]`)
	d.await("/api/event?id="+url.QueryEscape(odd), "event.object_id", `"in_3"`)
	d.await("/api/events?id=in_1", "events.#.[event_id,outcomes.0.outcome]", `[["evt_a","dead"],["evt_ok","succeeded"]]`)
	d.await("/api/reconciles", "[runs,missing]", "[[],{}]")

	for _, path := range []string{"/api/events.csv", "/api/dead-letters.csv"} {
		if _, csv := d.call(viewerToken, http.MethodGet, path, ""); !strings.Contains(csv, ",'=cmd|x,") || strings.Contains(csv, "\x1b") {
			t.Errorf("%s:\n%q", path, csv)
		}
	}
	tail := d.Start("events", "tail", "--since", "1h", "--object", "in_3")
	tail.Await(" dead ")
	for _, printed := range []string{d.Run("events", "list"), d.Run("events", "show", odd), tail.Output()} {
		if strings.Contains(printed, "\x1b") || !strings.Contains(printed, `$1 \x1b[2J`) {
			t.Errorf("the terminal got %q", printed)
		}
	}

	// Both clicks of a double click arrive at once.
	d.fixed.Store(true)
	group := fmt.Sprintf(`{"group":%s,"through":%s}`, gjson.Get(letters, "groups.0.key").Raw, gjson.Get(letters, "groups.0.last").Raw)
	var clicks sync.WaitGroup
	for range 2 {
		clicks.Go(func() { d.call(onCallToken, http.MethodPost, "/api/dead-letters/replay", group) })
		clicks.Go(func() {
			d.call(onCallToken, http.MethodPost, "/api/event/replay", `{"id":"evt_ok","processor":"app","request_id":"one"}`)
		})
	}
	clicks.Wait()
	d.await("/api/event?id=evt_a", "attempts.#.outcome", `["failed","failed","dead","succeeded"]`)
	d.await("/api/event?id=evt_ok", `[attempts.#(outcome=="succeeded")#|#,attempts.#(outcome=="duplicate")#|#]`, "[2,1]")
	calls := d.handler.For("evt_ok")
	if len(calls) != 2 || !strings.Contains(string(calls[1].Body), clientSecret) || calls[0].Header.Get("Idempotency-Key") == calls[1].Header.Get("Idempotency-Key") {
		t.Errorf("a replay is one whole call with a new key, got %q", calls)
	}
	d.act("/api/dead-letters/discard", `{"ids":[`+gjson.Get(letters, "groups.1.letters.0.id").Raw+`]}`, 1)
	d.await("/api/dead-letters?status=discarded", "groups.#.letters.0.resolved_by", `["on-call"]`)
	d.await("/api/changes", `#(actor=="on-call")#|#(detail%"*dead letter*")#.[kind,detail,event_ids.#]`, `[["discard","1 dead letter",1],["replay","2 dead letters",2]]`)

	for _, c := range []struct {
		method, path, body string
		status             int
		says               string
	}{
		{"GET", "/api/event?id=evt_none", "", 404, "never came"},
		{"GET", "/api/events?outcom=dead", "", 422, "outcom"},
		{"GET", "/api/events?cursor=x", "", 422, "cursor"},
		{"POST", "/api/dead-letters/discard", "{}", 422, "through"},
		{"POST", "/api/processors/nobody/pause", "", 404, "[app]"},
	} {
		if status, answer := d.call(adminToken, c.method, c.path, c.body); status != c.status || !strings.Contains(answer, c.says) {
			t.Errorf("%s %s: got %d %s", c.method, c.path, status, answer)
		}
	}
	if report := d.Run("check", "http://"+d.ingress+"/webhooks/code"); strings.Count(report, "401 Unauthorized") != 2 {
		t.Errorf("check:\n%s", report)
	}
}

func TestWithClickHouseDownTheConsoleAndDoctorUseKafka(t *testing.T) {
	t.Parallel()
	d := newConsoleFixture(t)
	d.Env = append(d.Env, "CLICKHOUSE_URL=clickhouse://"+harness.FreeAddress(t)+"/hookline")
	d.start("ingress", "processors", "console")
	d.receive("evt_a", "invoice.paid", "in_1", "")

	overview := d.await("/api/overview", "standing.now.open_dead_letters", "1")
	if !strings.Contains(gjson.Get(overview, "missing.clickhouse").String(), "refused") {
		t.Errorf("the overview does not say what is missing: %s", overview)
	}
	if event := d.await("/api/event?id=evt_a", "[attempts.#.outcome,content.kept]", `[["failed","failed","dead"],"redacted"]`); strings.Contains(event, clientSecret) {
		t.Errorf("Kafka's copy is not redacted: %s", event)
	}
	d.act("/api/processors/app/pause", `{"reason":"a deploy"}`, 1)
	d.act("/api/processors/app/pause", "", 0)
	d.await("/api/status", "processors.0.[state,pause.by,pause.reason]", `["paused","on-call","a deploy"]`)

	report, err := d.Try("doctor")
	for _, want := range []string{`ok +kafka`, `FAIL +clickhouse .*start it`, `ok +ingress`, `FAIL +sink .*start the sink`, `paused by on-call`, `1 open dead letter`, `skip +rejections`} {
		if err == nil || !regexp.MustCompile(want).MatchString(report) {
			t.Errorf("doctor does not fail with %q: %v\n%s", want, err, report)
		}
	}

	d.fixed.Store(true)
	d.act("/api/dead-letters/replay", `{"ids":["evt_a"]}`, 1)
	d.act("/api/processors/app/resume", "", 1)
	harness.Eventually(t, "the replay", func() bool { return len(d.handler.For("evt_a")) == 4 })
}

func TestDemoTrafficNeverReachesAHandlerOfYourOwn(t *testing.T) {
	t.Parallel()
	folder, app := newUser(t), harness.NewRecorder(t, nil)
	folder.Write("hookline.yaml", regexp.MustCompile(`url: http://127\S+`).ReplaceAllString(readFile(t, folder, "hookline.yaml"), "url: "+app.URL))
	folder.Start("dev", "--demo-traffic").Await("No demo traffic: processor demo has a handler of your own")
	awaitRows(t, folder, "SELECT count() FROM system.tables WHERE database = currentDatabase() AND name = 'events'", "1")
	if rows := folder.Run("events", "list"); rows != "" || len(app.Calls()) > 0 {
		t.Errorf("events were sent:\n%s", rows)
	}
}
