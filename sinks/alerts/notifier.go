package alerts

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/setting"
	"github.com/hookline/hookline/schemas"
)

// notifier posts notices to one place.
type notifier struct {
	kind string
	// id follows from the destination, so that reordering the config repeats no notice.
	id       string
	endpoint Endpoint
	routes   []Route
	encode   func(Alert) ([]byte, error)
	// needsRepeats is set for a receiver that ends an alert unless it is sent again and again.
	needsRepeats bool
}

func (r *Route) notifiers() []*notifier {
	var all []*notifier
	add := func(kind string, endpoint Endpoint, key setting.Secret, encode func(Alert) ([]byte, error)) {
		// One address can serve many teams, told apart by a header.
		var headers []string
		for name, value := range endpoint.Headers {
			headers = append(headers, strings.ToLower(name)+":"+value.Reveal())
		}
		slices.Sort(headers)
		id := schemas.HashOf(append(headers, kind, endpoint.URL.Reveal(), key.Reveal())...).String()[:16]
		all = append(all, &notifier{kind: kind, id: id, endpoint: endpoint, routes: []Route{*r}, encode: encode, needsRepeats: kind == "alertmanager"})
	}
	if r.Webhook != nil {
		add("webhook", *r.Webhook, "", func(alert Alert) ([]byte, error) { return json.Marshal(alert) })
	}
	if r.Slack != nil {
		add("slack", *r.Slack, "", slackMessage)
	}
	if p := r.PagerDuty; p != nil {
		add("pagerduty", p.Endpoint, p.RoutingKey, p.event)
	}
	if r.Alertmanager != nil {
		const path = "/api/v2/alerts"
		endpoint := *r.Alertmanager
		if base := strings.TrimRight(endpoint.URL.Reveal(), "/"); !strings.Contains(base, path) {
			endpoint.URL = setting.Secret(base + path)
		}
		add("alertmanager", endpoint, "", alertmanagerAlerts)
	}
	return all
}

// newNotifiers merges the routes that lead to one place, which then gets each notice once.
func newNotifiers(routes []Route) []*notifier {
	var all []*notifier
	for _, route := range routes {
		for _, n := range route.notifiers() {
			if i := slices.IndexFunc(all, func(other *notifier) bool { return other.id == n.id }); i >= 0 {
				all[i].routes = append(all[i].routes, route)
			} else {
				all = append(all, n)
			}
		}
	}
	return all
}

// pending returns the notice that n has yet to get about an alert, if any. One that was down for the
// whole of an alert still gets both.
func (n *notifier) pending(e *storedAlert) (notice Alert, pending bool) {
	notice = e.Alert
	if last := e.Notified[n.id]; last != "" {
		return notice, last != e.Status
	}
	notice.Status, notice.ResolvedAt = Firing, time.Time{}
	return notice, slices.ContainsFunc(n.routes, func(r Route) bool { return r.wants(&notice) })
}

// A redirect would turn the POST into a GET, which then succeeds and tells nobody.
var client = &http.Client{Timeout: 10 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// statusError is an answer other than a 2xx.
type statusError struct {
	status     int
	retryAfter time.Duration
}

func (r statusError) Error() string {
	return fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status))
}

func (n *notifier) post(ctx context.Context, notice Alert) error {
	body, err := n.encode(notice)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.endpoint.URL.Reveal(), bytes.NewReader(body))
	if err != nil {
		return errors.New("the url is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", notice.ID+"-"+string(notice.Status))
	for name, value := range n.endpoint.Headers {
		request.Header.Set(name, value.Reveal())
	}
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err // a Slack address is a secret
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // so that the connection is kept
	if response.StatusCode/100 != 2 {
		wait, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return statusError{response.StatusCode, time.Duration(min(wait, 600)) * time.Second}
	}
	return nil
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackMessage(alert Alert) ([]byte, error) {
	text := fmt.Sprintf("[%s] %s %s: %s", alert.Installation, strings.ToUpper(string(alert.Severity)), alert.Rule, alert.Summary)
	if alert.Status == Resolved {
		text = fmt.Sprintf("[%s] RESOLVED %s after %s. It was: %s", alert.Installation, alert.Rule, shortDuration(alert.ResolvedAt.Sub(alert.StartedAt)), alert.Summary)
	}
	text = slackEscaper.Replace(text)
	if alert.URL != "" {
		text += "\n<" + slackEscaper.Replace(alert.URL) + ">"
	}
	return json.Marshal(struct {
		Text        string `json:"text"`
		Markdown    bool   `json:"mrkdwn"`
		UnfurlLinks bool   `json:"unfurl_links"`
		UnfurlMedia bool   `json:"unfurl_media"`
	}{Text: text})
}

func (p *PagerDuty) event(alert Alert) ([]byte, error) {
	type payload struct {
		Summary   string    `json:"summary"`
		Source    string    `json:"source"`
		Severity  Severity  `json:"severity"`
		Timestamp time.Time `json:"timestamp"`
		Class     string    `json:"class"`
		Details   Alert     `json:"custom_details"`
	}
	type pageLink struct {
		Href string `json:"href"`
		Text string `json:"text"`
	}
	event := struct {
		RoutingKey string     `json:"routing_key"`
		Action     string     `json:"event_action"`
		DedupKey   string     `json:"dedup_key"`
		Payload    *payload   `json:"payload,omitempty"`
		Links      []pageLink `json:"links,omitempty"`
	}{RoutingKey: p.RoutingKey.Reveal(), Action: "resolve", DedupKey: alert.ID}
	if alert.Status == Firing {
		event.Action, event.Payload = "trigger", &payload{alert.Summary, alert.Installation, alert.Severity, alert.StartedAt, alert.Rule, alert}
		if alert.URL != "" {
			event.Links = []pageLink{{alert.URL, "Open in the hookline console"}}
		}
	}
	return json.Marshal(event)
}

// alertmanagerExpiry is how long Alertmanager keeps an alert that is not sent again. It
// outlasts the longest alerts.every, and any restart.
const alertmanagerExpiry = 3 * time.Hour

func alertmanagerAlerts(alert Alert) ([]byte, error) {
	labels := map[string]string{
		"alertname": alert.Rule, "severity": string(alert.Severity), "installation": alert.Installation,
		"source": alert.Source, "processor": alert.Processor, "key": alert.Key,
	}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	ends := alert.ResolvedAt
	if alert.Status == Firing {
		ends = time.Now().Add(alertmanagerExpiry).UTC()
	}
	return json.Marshal([]struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
		StartsAt    time.Time         `json:"startsAt"`
		EndsAt      time.Time         `json:"endsAt"`
		URL         string            `json:"generatorURL,omitempty"`
	}{{labels, map[string]string{"summary": alert.Summary}, alert.StartedAt, ends, alert.URL}})
}
