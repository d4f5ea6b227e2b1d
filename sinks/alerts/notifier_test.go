package alerts

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

func TestEachNotifierGetsItsOwnFormatAndOnlyItsRoutes(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	server := harness.NewRecorder(t, func(w http.ResponseWriter, call harness.Call) {
		if call.Path == "/late" && !mended.Load() {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(http.StatusFound)
		}
	})
	a := newAlerts(t, harness.Cluster(t, harness.Kafka(t)), nowhere(t), fmt.Sprintf(`notify:
- webhook: {url: %[1]s/late}
- webhook: {url: %[1]s/hook, headers: {Authorization: Bearer t}}
- {webhook: {url: %[1]s/hook, headers: {authorization: Bearer t}}, processors: app}
- {slack: {url: %[1]s/slack}, sources: billing, processors: app}
- {pagerduty: {url: %[1]s/pd, routing_key: key}, severity: critical}
- alertmanager: {url: %[1]s/}
- {webhook: {url: %[1]s/elsewhere}, sources: billing}
- {webhook: {url: %[1]s/elsewhere}, rules: dead_letters}`, server.URL))
	got := func(path, field string) string {
		var values []string
		for _, call := range server.Calls() {
			if call.Path == path {
				values = append(values, gjson.GetBytes(call.Body, field).String())
			}
		}
		return strings.Join(values, " ")
	}
	w, now := a.newEvaluator(map[string]*storedAlert{}, saveNothing), time.Now()
	r, _ := a.rule("lag")
	alert := w.observe(r, []finding{{Subject: Subject{Processor: "app"}, summary: "<!channel> & more"}}, now)[0]
	for range 2 {
		harness.Must(t, w.deliver(t.Context(), now))
		w.observe(r, nil, now.Add(time.Minute))
	}
	harness.Must(t, w.deliver(t.Context(), now))
	tried := len(strings.Fields(got("/late", "status")))
	mended.Store(true)
	harness.Must(t, w.deliver(t.Context(), now))

	for _, c := range [][3]string{
		{"/hook", "status", "firing resolved"}, {"/hook", "processor", "app app"}, {"/hook", "id", alert.ID + " " + alert.ID},
		{"/late", "status", strings.Repeat("firing ", tried+1) + "resolved"},
		{"/slack", "[mrkdwn,unfurl_links,unfurl_media]", "[false,false,false] [false,false,false]"},
		{"/pd", "event_action", "trigger resolve"}, {"/pd", "dedup_key", alert.ID + " " + alert.ID}, {"/pd", "routing_key", "key key"}, {"/pd", "payload.severity", "critical "},
		{"/api/v2/alerts", "0.labels.alertname", "lag lag lag"}, {"/elsewhere", "id", ""},
	} {
		if value := got(c[0], c[1]); value != c[2] {
			t.Errorf("%s got %s %q", c[0], c[1], value)
		}
	}
	contains(t, got("/slack", "text"), "CRITICAL lag: &lt;!channel&gt; &amp; more", "RESOLVED lag after 1m")
	contains(t, got("/api/v2/alerts", "0.endsAt"), alert.ResolvedAt.Format(time.RFC3339Nano))
	if failures := testutil.ToFloat64(a.metrics.failures.WithLabelValues("webhook")); len(w.alerts) != 0 || int(failures) != tried {
		t.Errorf("%d alerts are left, after %v failures", len(w.alerts), failures)
	}
	for _, call := range server.Calls() {
		if (call.Header.Get("Authorization") == "Bearer t") != (call.Path == "/hook") {
			t.Errorf("%s got the headers %v", call.Path, call.Header)
		}
	}
}

func TestAFailureDoesNotShowTheAddress(t *testing.T) {
	cfg, err := decode(fmt.Sprintf("notify: [{slack: {url: http://%s/T0/hunter2}}]", harness.FreeAddress(t)))
	harness.Must(t, err)
	if err := newNotifiers(cfg.Notify)[0].post(t.Context(), Alert{}); !errors.Is(err, syscall.ECONNREFUSED) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestTeamsAtOneAddressAreToldWithTheirOwnHeaders(t *testing.T) {
	t.Parallel()
	server := harness.NewRecorder(t, nil)
	a := newAlerts(t, harness.Cluster(t, harness.Kafka(t)), nowhere(t), fmt.Sprintf(`notify:
- {webhook: {url: %[1]s, headers: {Team: billing}}, sources: billing}
- {webhook: {url: %[1]s, headers: {Team: app}}, processors: app}`, server.URL))
	w := a.newEvaluator(map[string]*storedAlert{}, saveNothing)
	r, _ := a.rule("lag")
	w.observe(r, []finding{{Subject: Subject{Processor: "app"}}}, time.Now())
	harness.Must(t, w.deliver(t.Context(), time.Now()))
	if calls := server.Calls(); len(calls) != 1 || calls[0].Header.Get("Team") != "app" {
		t.Errorf("got %v", calls)
	}
}
