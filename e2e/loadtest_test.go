package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/harness"
	"github.com/hookline/hookline/loadtest/report"
)

func TestLoadTestAuditsCapturesAndReplays(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, harness.Kafka(t), nil,
		fmt.Sprintf(`tested: {on_stale: skip, retry: {initial: 10ms, attempts: 20}, http: {url: "http://%s/"}}`, harness.FreeAddress(t)))
	p.serve()
	run := func(args ...string) (r report.Report) {
		t.Helper()
		out := p.Run(append([]string{"loadtest"}, append(args, "--json", "--retries", "10")...)...)
		if err := json.Unmarshal([]byte(out), &r); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return r
	}
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(p.Dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}

	first := run("run", "steady", "--source", "billing", "--rate", "400", "--duration", "500ms", "--duplicates", "10%", "--reordered", "10%", "--forged", "5%",
		"--processor", "tested", "--handler-failures", "5%", "--handler-poison", "5%", "--html", "report.html")
	if h := first.Audit.Handlers[0]; first.Sent != 200 || first.Answers["401"] != first.Forged || h.Expected != first.Audit.Acknowledged || h.Handled < 100 ||
		first.Audit.ClickHouse.Rows < h.Expected || !strings.Contains(read("report.html"), "<polyline") {
		t.Errorf("got %+v\n%+v", first.Result, first.Audit)
	}

	const secret = "pi_1_secret_2"
	body := strings.Replace(stripeEvent("evt_real", "cus_real"), `"email"`, `"client_secret": "`+secret+`", "email"`, 1)
	harness.Eventually(t, "a 200", func() bool { return p.post("billing", body, signedByStripe(body, sourceSecret, time.Now())) == 200 })
	p.Run("loadtest", "capture", "scrubbed.jsonl", "--since", "1h")
	whole, scrubbed := p.Run("loadtest", "capture", "-", "--keep-text"), read("scrubbed.jsonl")
	if strings.Contains(whole+scrubbed, secret) || strings.Contains(whole, "Signature") || strings.Contains(scrubbed, private) || !strings.Contains(whole, private) {
		t.Errorf("a capture holds too much or too little: it ends %s", scrubbed[len(scrubbed)-500:])
	}
	second := run("replay", "scrubbed.jsonl", "--speed", "1000", "--volume", "2", "--audit")
	if want := 2 * (first.Audit.Acknowledged + 1); second.Audit.Topic.Stored != want {
		t.Errorf("the replay stored %+v, want %d", second.Audit.Topic, want)
	}
	awaitRows(t, p.Folder, "SELECT uniqExact(event_id) FROM events", fmt.Sprint(3*(first.Audit.Acknowledged+1)))

	p.Write("peak.yaml", p.Run("loadtest", "shape", "-", "--source", "billing"))
	if third := run("run", "peak.yaml", "--rate", "200", "--duration", "200ms"); third.OK == 0 {
		t.Errorf("the shape sent %+v", third.Result)
	}

	p.Write("bad.jsonl", scrubbed+"{oops\n")
	for want, args := range map[string][]string{
		fmt.Sprint("bad.jsonl:", strings.Count(scrubbed, "\n")+1): {"replay", "bad.jsonl"},
		"scrubbed.jsonl exists":                                   {"capture", "scrubbed.jsonl"},
		"holds no such event":                                     {"capture", "none.jsonl", "--until", "1h"},
		"the p99 is":                                              {"run", "steady", "--duration", "10ms", "--retries", "10", "--max-p99", "1us"},
	} {
		if _, err := p.Try(append([]string{"loadtest"}, args...)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", args, err, want)
		}
	}
}
