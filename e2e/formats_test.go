package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/internal/harness/fakeapi"
	"github.com/hookline/hookline/internal/kafka"
)

// dataSets has a folder for each released format. None is ever edited: see schemas/README.md.
const dataSets = "testdata/formats"

// expected is what the release that wrote a data set did when it carried on with it.
type expected struct {
	// Queries holds the rows that each gave, once the sink had caught up.
	Queries map[string]string          `json:"queries"`
	Answers map[string]json.RawMessage `json:"answers"`
}

// installation is a hookline installation with a data set's config.
type installation struct {
	*pipeline
	stripe *fakeapi.Stripe
	tables database
	known  expected
	// recording is set while a data set is written: known is then filled, and not checked.
	recording bool
}

const siteToken = "token-of-the-data-sets"

func newInstallation(t *testing.T, broker kafka.Config, answer func(http.ResponseWriter, harness.Call)) *installation {
	url := harness.ClickHouse(t)
	s := &installation{
		pipeline: &pipeline{Folder: harness.NewFolder(t), t: t, kafka: broker, ingress: harness.FreeAddress(t), handler: harness.NewRecorder(t, answer)},
		stripe:   fakeapi.NewStripe(t, fakeapi.StripeEndpoint{URL: "https://hooks.example.com/webhooks/billing", Types: []string{"*"}}),
		tables:   database{t, harness.ConnectClickHouse(t, url)},
		known:    expected{Answers: map[string]json.RawMessage{}},
	}
	s.Env = []string{
		"TZ=UTC", "KAFKA=" + broker.Brokers[0], "PREFIX=" + broker.TopicPrefix, "CLICKHOUSE_URL=" + url, "INGRESS=" + s.ingress, "HANDLER=" + s.handler.URL,
		"API_URL=" + s.stripe.URL, "API_KEY=" + fakeapi.Key, "SOURCE_SECRET=" + sourceSecret, "ADMIN_TOKEN=" + siteToken,
	}
	return s
}

func TestWhatEachReleaseStoredStillOpens(t *testing.T) {
	t.Parallel()
	found, err := filepath.Glob(filepath.Join(dataSets, "*", "tables.sql"))
	if len(found) == 0 {
		t.Fatalf("%s has no data set: %v", dataSets, err)
	}
	for _, path := range found {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			s := newInstallation(t, harness.Kafka(t), nil)
			harness.Must(t, os.CopyFS(s.Dir, os.DirFS(dir)))
			var topics []savedTopic
			harness.Must(t, json.Unmarshal([]byte(readFile(t, s.Folder, "topics.json")), &topics))
			rename := restoreTopics(t, s.kafka, topics)
			s.tables.restore(rename.Replace(readFile(t, s.Folder, "tables.sql")))
			harness.Must(t, json.Unmarshal([]byte(rename.Replace(readFile(t, s.Folder, "expected.json"))), &s.known))
			s.upgrade()
		})
	}
}

// upgrade continues from a data set, with a handler that now accepts every event.
func (s *installation) upgrade() {
	s.Env = append(s.Env, "SETTLE=100ms")
	s.Run("migrate")
	// The processors role removes letters 14 days after they were resolved, so it starts later.
	s.checkHistory()
	s.checkUnfinishedWork()
	s.checkAgainstRelease("the capture's replay", gjson.Get(s.Run("loadtest", "replay", "capture.jsonl", "--speed", "1000", "--audit", "--json"),
		"{sent,answers,passed,audit.topic.stored}").Raw)
}

func (s *installation) checkHistory() {
	s.checkAgainstRelease("status", gjson.Get(s.Run("status", "--json"), "#.{processor,state,lag_events,waiting,lost,pause,open_dead_letters}").Raw)
	if got := gjson.Get(s.checkAgainstRelease("dlq list", s.Run("dlq", "list", "--status", "any", "--json")), "#.status").Raw; strings.Count(got, ",") != 2 {
		s.t.Errorf("the letters are %s", got)
	}
	for _, status := range []string{"open", "replayed", "discarded"} {
		s.checkAgainstRelease("dlq show "+status, s.Run("dlq", "show", "evt_"+status, "--status", status, "--json"))
	}

	admin := harness.FreeAddress(s.t)
	s.Start("serve", "--roles", "sink,console", "--admin-listen", admin).Await("hookline is ready")
	if s.recording {
		s.awaitSinkAtRest()
	}
	// Each table has rows still to come, and the sink repeats its last batch before those.
	for _, query := range slices.Sorted(maps.Keys(s.known.Queries)) {
		if s.recording {
			s.known.Queries[query] = strings.ReplaceAll(strings.TrimSpace(s.Run("sql", query, "--format", "TSV")), "\t", " ")
		}
		awaitRows(s.t, s.Folder, query, unsigned(s.known.Queries[query]))
	}
	for _, id := range []string{"evt_done", "evt_replayed"} {
		s.checkAgainstRelease("the console's "+id, s.lookUp(admin, "event?id="+id))
	}
	s.checkAgainstRelease("the console's search", gjson.Get(s.lookUp(admin, "events?id=in_done"), "events").Raw)
	// Without its cursor, the reconciler would begin at the source's first webhook.
	s.checkAgainstRelease("the reconciler's window", gjson.Get(s.Run("reconcile", "billing", "--dry-run", "--json"), "{window_from}").Raw)
}

func (s *installation) checkUnfinishedWork() {
	before := len(s.handler.Calls())
	s.serve("ingress", "processors", "alerts")
	s.awaitCall("evt_spooled_2")
	s.invoice("evt_done", "invoice.paid", "in_done", 20)
	s.ofAccount()
	s.invoice("evt_late", "invoice.updated", "in_done", 15)
	s.Run("dlq", "replay", "evt_open", "--yes")
	s.Run("replay", "--processor", "app", "evt_claimed", "--id", "again", "--yes")
	awaitRows(s.t, s.Folder, `SELECT event_id, processor, outcome FROM attempts
		WHERE event_id IN ('evt_done', 'evt_tenant') AND outcome != 'succeeded' OR event_id = 'evt_late' ORDER BY ALL`,
		"evt_done app duplicate", "evt_done clean duplicate", "evt_late app succeeded", "evt_late clean stale", "evt_tenant app duplicate", "evt_tenant clean duplicate")
	for _, name := range []string{"app", "clean", "mirror"} {
		s.awaitStatus(name, "[lag_events,waiting,open_dead_letters]", "[0,0,0]")
	}
	s.awaitStatus("mail", "[state,replicas]", `["paused",1]`)
	if slices.ContainsFunc(s.handler.Calls(), func(call harness.Call) bool { return call.Path == "/mail" }) {
		s.t.Error("the paused processor made a call")
	}
	s.Run("resume", "mail")
	s.awaitStatus("mail", "[lag_events,waiting]", "[0,0]")
	s.checkCalls(s.handler.Calls()[before:])

	var clean []string
	for record, err := range harness.Cluster(s.t, s.kafka).Scan(s.t.Context(), s.kafka.TopicPrefix+".clean") {
		harness.Must(s.t, err)
		clean = append(clean, fmt.Sprintf(`"%d %s %s"`, record.Partition, record.Key, gjson.GetBytes(record.Value, "id").Str))
	}
	slices.Sort(clean)
	s.checkAgainstRelease("the Kafka handler's topic", "["+strings.Join(clean, ",")+"]")
	// The alert that was firing ends, and is not raised a second time.
	awaitRows(s.t, s.Folder, "SELECT kind FROM changes WHERE detail LIKE 'dead_letters%' ORDER BY at", "alert_firing", "alert_resolved")
	awaitRows(s.t, s.Folder, "SELECT (SELECT count() FROM sink_gaps), status FROM dead_letters WHERE event_id = 'evt_open'", "0 replayed")
	if left, _ := filepath.Glob(filepath.Join(s.Dir, "spool", "*.spool")); len(left) > 0 {
		s.t.Errorf("the spool still has %q", left)
	}
}

// checkCalls takes all the calls since the upgrade.
func (s *installation) checkCalls(calls []harness.Call) {
	byObject := map[string][]string{}
	for _, call := range calls {
		h := call.Header.Get
		pathAndObject := call.Path + " " + h("Hookline-Object-Id")
		byObject[pathAndObject] = append(byObject[pathAndObject], fmt.Sprint(call.EventID, " ", h("Hookline-Attempt"), " stale=", h("Hookline-Stale"), " ", h("Hookline-Origin")))
		sent := map[string]string{"body": string(call.Body)}
		for _, name := range []string{"Idempotency-Key", "Hookline-Source", "Hookline-Event-Type", "Hookline-Tenant", "Content-Type"} {
			sent[name] = h(name)
		}
		text, err := json.Marshal(sent)
		harness.Must(s.t, err)
		s.checkAgainstRelease("the call of "+call.Path+" for "+call.EventID, string(text))
	}
	want := map[string][]string{
		"/app in_retrying": {
			"evt_retrying 3 stale=false webhook", "evt_behind 1 stale=false webhook", "evt_behind_stale 1 stale=true webhook",
			"evt_unread 1 stale=false webhook", "evt_spooled_1 1 stale=false webhook", "evt_spooled_2 1 stale=false webhook",
		},
		"/app in_done":        {"evt_late 1 stale=true webhook"},
		"/app in_open":        {"evt_open 1 stale=false replay"},
		"/app in_claimed":     {"evt_claimed 1 stale=false replay"},
		"/mirror in_settling": {"evt_settling_first 1 stale=false webhook", "evt_settling_second 1 stale=false webhook"},
		"/mail in_paused":     {"evt_paused 1 stale=false webhook"},
	}
	if !maps.EqualFunc(byObject, want, slices.Equal) {
		s.t.Errorf("the calls were\n%q, not\n%q", byObject, want)
	}
}

// checkAgainstRelease checks that some JSON has all that the data set's release gave under that name, and returns it.
func (s *installation) checkAgainstRelease(name, got string) string {
	s.t.Helper()
	if s.recording {
		s.known.Answers[name] = json.RawMessage(got)
	}
	if want := gjson.ParseBytes(s.known.Answers[name]); !want.Exists() || !hasAll(gjson.Parse(got), want) {
		s.t.Errorf("%s:\n got %s\nwant %s", name, got, want.Get("@ugly").Raw)
	}
	return got
}

// hasAll is equality, but for the fields that a later release adds to an object.
func hasAll(got, want gjson.Result) bool {
	switch {
	case want.IsArray():
		return got.IsArray() && slices.EqualFunc(got.Array(), want.Array(), hasAll)
	case want.IsObject():
		fields := got.Map()
		for name, value := range want.Map() {
			if !hasAll(fields[name], value) {
				return false
			}
		}
		return got.IsObject()
	}
	return got.Type == want.Type && got.String() == unsigned(want.String())
}

var storedSignature = regexp.MustCompile(`(Signature: |Signature-256: |^)(t=\d+,v1|sha256)=[0-9a-f]+`)

// unsigned gives what the first release showed as it is after an upgrade, which removes signatures.
func unsigned(text string) string { return storedSignature.ReplaceAllString(text, "$1[redacted]") }

// invoice delivers an event whose body is the same at every run. Its signature is made now.
func (s *installation) invoice(id, eventType, object string, version int64) {
	s.deliver(fakeapi.StripeEvent{ID: id, Type: eventType, Invoice: object, Status: "open", Created: time.Unix(1_700_000_000+version, 0)})
}

// ofAccount delivers an event that has a tenant.
func (s *installation) ofAccount() {
	s.deliver(fakeapi.StripeEvent{ID: "evt_tenant", Type: "invoice.paid", Account: "acct_1", Invoice: "in_tenant", Status: "paid", Created: time.Unix(1_700_000_000, 0)})
}

func (s *installation) awaitStatus(processor, fields, want string) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprintf("%s of %s to be %s", fields, processor, want), func() bool {
		return gjson.Get(s.Run("status", "--json"), fmt.Sprintf("#(processor==%q).%s", processor, fields)).Raw == want
	})
}

func (s *installation) lookUp(admin, path string) string {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://"+admin+"/api/"+path, nil)
	harness.Must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+siteToken)
	response, err := http.DefaultClient.Do(request)
	harness.Must(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: %d %s, %v", path, response.StatusCode, body, err)
	}
	return string(body)
}
