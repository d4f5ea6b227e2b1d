package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hookline/hookline/internal/harness"
)

func TestABadConfigGetsTheLineAndTheFix(t *testing.T) {
	t.Parallel()
	const good = `sources:
  billing:
    provider: stripe
    secrets: [whsec_hunter2]
processors:
  app:
    sources: [billing]
    on_stale: skip
    http: {url: "http://127.0.0.1:1/"}
`
	for _, c := range []struct{ command, old, changed, want string }{
		{"serve", "secrets:", "secret:", `hookline.yaml:4: sources.billing: unknown key "secret": did you mean "secrets"\?`},
		{"serve", "[whsec_hunter2]", `["${NOT_SET}"]`, `hookline.yaml:4: .*NOT_SET is not set: export it`},
		{"serve", "[whsec_hunter2]", `[]`, `hookline.yaml:4: sources.billing.secrets: `},
		{"serve", "stripe", "strype", `hookline.yaml:3: sources.billing.provider: .*stripe`},
		{"serve", "    on_stale: skip\n", "", `hookline.yaml:6: processors.app.on_stale: .*"skip" if.*"deliver" if`},
		{"serve", "[billing]", "[biling]", `hookline.yaml:7: processors.app.sources.*billing`},
		{"serve", "skip\n", "skip\n    settle: 2\n", `hookline.yaml:9: processors.app.settle: a duration needs a unit`},
		{"serve --roles ingress", "on_stale", "onstale", `hookline.yaml:8: .*did you mean "on_stale"`},
		{"serve", "", "", "has no kafka.brokers and no clickhouse.url: .* run `hookline dev`"},
		{"serve --roles ingress,processors", "", "", "has no kafka.brokers: "},
		{"send", good, "", "hookline.yaml has no sources: add one"},
		{"serve --roles sinks", "", "", `no role "sinks": choose from .*sink`},
		{"dev --config other.yaml", "", "", "other.yaml does not exist: run `hookline init`"},
	} {
		folder := harness.NewFolder(t)
		folder.Write("hookline.yaml", strings.Replace(good, c.old, c.changed, 1))
		_, err := folder.Try(strings.Fields(c.command)...)
		if message := fmt.Sprint(err); !regexp.MustCompile(c.want).MatchString(message) || strings.Contains(message, "hunter2") {
			t.Errorf("%s with %q:\n got %s\nwant %s", c.command, c.changed, message, c.want)
		}
	}
}

func TestEachProcessNeedsOnlyItsOwnSecrets(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, harness.Kafka(t), nil)
	source, handler, clickHouse := p.Env[0:1], p.Env[1:2], p.Env[2:3]
	p.Env = clickHouse
	p.Run("migrate")
	p.Run("migrate")
	awaitRows(t, p.Folder, "SELECT count() FROM attempts", "0")
	p.serve("sink")
	p.Env = source
	p.serve("ingress")
	// The processor has never run, and still gets what was sent since it was first seen in the config.
	p.Run("send", "--source", "billing", "--id", "evt_1")
	p.Env = handler
	p.serve("processors")
	p.awaitCall("evt_1")
}

func TestOneSignalFinishesTheCallInHandAndTwoDoNot(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	p := newPipeline(t, harness.Kafka(t), func(_ http.ResponseWriter, call harness.Call) {
		if strings.HasPrefix(call.EventID, "evt_slow") {
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
	})
	p.serve("ingress")
	stopDuring := func(running *harness.Running, id string) {
		p.store(id, "cus_1")
		p.awaitCall(id)
		running.Signal(syscall.SIGTERM)
		running.Await("stopping")
	}
	first := p.serve("processors")
	stopDuring(first, "evt_slow_1")
	release <- struct{}{}
	if err := first.Wait(); err != nil || strings.Contains(first.Output(), "level=WARN") {
		t.Errorf("after one signal, an error or a warning: %v", err)
	}

	second := p.serve("processors")
	stopDuring(second, "evt_slow_2")
	if calls := p.handler.For("evt_slow_1"); len(calls) != 1 {
		t.Errorf("a clean restart made %d calls for one event", len(calls))
	}
	second.Signal(syscall.SIGINT)
	if err := second.Wait(); fmt.Sprint(err) != "exit status 130" {
		t.Errorf("after two signals: %v", err)
	}
}

func TestTheAdminListenerServesEveryRolesMetrics(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, harness.Kafka(t), nil)
	admin := "http://" + regexp.MustCompile(`admin=(\S+)`).FindStringSubmatch(p.serve().Output())[1]
	p.store("evt_1", "cus_1")
	awaitRows(t, p.Folder, "SELECT outcome FROM attempts", "succeeded")
	for url, want := range map[string]int{
		admin + "/healthz": 200, admin + "/readyz": 200, admin + "/debug/pprof/": 403,
		"http://" + p.ingress + "/readyz": 200, "http://" + p.ingress + "/metrics": 404,
	} {
		if status, body := fetch(t, url); status != want {
			t.Errorf("%s: got %d %.100s", url, status, body)
		}
	}
	_, metrics := fetch(t, admin+"/metrics")
	for _, want := range []string{`source="billing"`, `processor="app"`, `sink_`} {
		if !regexp.MustCompile(`(?m)^hookline_\S*` + want).MatchString(metrics) {
			t.Errorf("no metric has %s", want)
		}
	}
}
