package alerts

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

func TestEachRuleLeadsToAPageThatShowsItsFault(t *testing.T) {
	a := &Alerts{settings: newSettings(Config{Custom: map[string]Custom{"missed_deadline": {}}}, nil, nil)}
	now := time.Date(2027, 3, 2, 9, 30, 20, 0, time.UTC)
	for name, c := range map[string]struct {
		about Subject
		want  string
	}{
		"ingress_4xx":       {Subject{Source: "billing"}, "#/events?outcome=rejected&since=2027-03-02T09%3A20%3A00Z&source=billing"},
		"events_recovered":  {Subject{Source: "billing"}, "#/events?origin=reconciled&since=2027-03-02T08%3A30%3A00Z&source=billing"},
		"source_silent":     {Subject{Source: "billing"}, "#/events?source=billing"},
		"dead_letters":      {Subject{Processor: "app"}, "#/dead-letters?processor=app"},
		"analytics_missing": {want: "#/"},
		"missed_deadline":   {want: "#/"},
	} {
		r, _ := a.rule(name)
		if got := r.pageFor(finding{Subject: c.about}, now); got != c.want {
			t.Errorf("%s leads to %s", name, got)
		}
	}
}

func TestAnAlertFollowsItsFaultAndEachNoticeHasItsLink(t *testing.T) {
	t.Parallel()
	server := harness.NewRecorder(t, nil)
	a := newAlerts(t, harness.Cluster(t, harness.Kafka(t)), nowhere(t), fmt.Sprintf(`console_url: https://example.com/hookline/
notify:
- webhook: {url: %[1]s/hook}
- slack: {url: %[1]s/slack}
- pagerduty: {url: %[1]s/pd, routing_key: key}
- alertmanager: {url: %[1]s}`, server.URL))
	var saved []string
	ev := a.newEvaluator(map[string]*storedAlert{}, func(_ context.Context, e *storedAlert, _ bool) error {
		saved = append(saved, e.Summary+" "+e.Page)
		return nil
	})
	r, _ := a.rule("processor_failures")
	r.Window = 0
	failing := func(eventType string) []finding {
		calls := toFailedCalls
		calls.eventType = eventType
		return []finding{{Subject: Subject{Processor: "app"}, summary: eventType, link: &calls}}
	}
	ev.observe(r, failing("a>&b"), time.Now())
	harness.Must(t, ev.deliver(t.Context(), time.Now()))
	const url = "https://example.com/hookline/#/events?outcome=failed&processor=app&type=a%3E%26b"
	fields := map[string]string{"/hook": "url", "/slack": "text", "/pd": "links.0.href", "/api/v2/alerts": "0.generatorURL"}
	for _, call := range server.Calls() {
		want := url
		if call.Path == "/slack" {
			want = "\n<" + slackEscaper.Replace(url) + ">"
		}
		contains(t, gjson.GetBytes(call.Body, fields[call.Path]).Str, want)
	}
	if calls := len(server.Calls()); calls != len(fields) {
		t.Errorf("%d notices were sent", calls)
	}

	saved = nil
	for range 2 {
		if changed := ev.observe(r, failing("refund"), time.Now()); len(changed) > 0 {
			t.Error("new words fired an alert")
		}
		harness.Must(t, ev.saveReworded(t.Context()))
	}
	if got := fmt.Sprint(saved); got != "[refund #/events?outcome=failed&processor=app&type=refund]" {
		t.Errorf("saved %s", got)
	}
}

func TestTheConsolesAddressMustBeOneThatALinkCanExtend(t *testing.T) {
	for _, address := range []string{"example.com", "https://example.com/#/events", "https://me:secret@example.com", "javascript:x"} {
		_, err := decode(fmt.Sprintf("console_url: %q", address))
		contains(t, fmt.Sprint(err), "console_url")
	}
}
