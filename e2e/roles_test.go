//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/harness"
)

// tokenOfRole has a token for each role of a [newRolesFixture].
var tokenOfRole = map[string]string{"viewer": "token-of-the-role-viewer", "support": viewerToken, "operator": onCallToken}

// privateMark starts each value that only a payload, a header or an answer holds.
const privateMark = "planted"

// newRolesFixture has a dead letter and a waiting event, with planted values in their payloads, headers and answers.
func newRolesFixture(t *testing.T) *consoleFixture {
	d := &consoleFixture{}
	d.pipeline = newPipeline(t, harness.Kafka(t), func(w http.ResponseWriter, call harness.Call) {
		if call.Header.Get("Hookline-Event-Type") == "invoice.paid" {
			w.Header().Set("Hookline-Retry", "never")
			http.Error(w, privateMark+"Answer", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Retry-After", "3600")
		http.Error(w, privateMark+"Answer", http.StatusTooManyRequests)
	})
	d.editConfig(func(text string) string {
		text = strings.Replace(text, "provider: stripe,", "provider: stripe, headers: [X-Note],", 1)
		return strings.Replace(text, "admin: {", fmt.Sprintf("admin: {tokens: {vera: {token: %s, role: viewer}, sam: {token: %s, read_only: true}, olga: {token: %s}}, ",
			tokenOfRole["viewer"], tokenOfRole["support"], tokenOfRole["operator"]), 1)
	})
	d.start()
	for id, eventType := range map[string]string{"evt_dead": "invoice.paid", "evt_waiting": "invoice.created"} {
		body := fmt.Sprintf(`{"id":%q,"object":"event","type":%q,"created":1700000000,"data":{"object":{"id":"in_%s","object":"invoice","customer":"cus_%sPayload"}}}`,
			id, eventType, id, privateMark)
		header := signedByStripe(body, sourceSecret, time.Now())
		header.Set("X-Note", privateMark+"Header")
		if status := d.post("billing", body, header); status != http.StatusOK {
			t.Fatalf("event %s got %d", id, status)
		}
	}
	d.await("/api/event?id=evt_dead", "[attempts.#,dead_letters.#]", "[1,1]")
	d.await("/api/event?id=evt_waiting", "attempts.0.outcome", `"deferred"`)
	d.await("/api/waiting", "routes.0.events.0.status", `"retrying"`)
	return d
}

// sampleRequests returns addresses that call an operation: with its required parameters, and then with each further one.
func sampleRequests(t *testing.T, path string, operation gjson.Result) []string {
	samples := map[string][]string{
		"id": {"evt_dead", "evt_waiting", "in_evt_dead", "cus_" + privateMark + "Payload"}, "object": {"in_evt_dead"}, "source": {"billing"},
		"processor": {"app"}, "name": {"app"}, "tenant": {"acme"}, "error": {privateMark}, "mentions": {"cus_" + privateMark + "Payload"},
	}
	required, optional := url.Values{}, url.Values{}
	for _, parameter := range operation.Get("parameters").Array() {
		name := parameter.Get("name").String()
		values := slices.Clone(samples[name])
		for _, choice := range parameter.Get("schema.enum").Array() {
			values = append(values, choice.String())
		}
		switch {
		case !parameter.Get("required").Bool():
			optional[name] = values
		case len(values) == 0:
			t.Fatalf("%s needs %s: add a sample of it", path, name)
		case parameter.Get("in").String() == "path":
			path = strings.ReplaceAll(path, "{"+name+"}", values[0])
		default:
			required.Set(name, values[0])
		}
	}
	requests := []string{path + "?" + required.Encode()}
	for name, values := range optional {
		for _, value := range values {
			requests = append(requests, requests[0]+"&"+url.Values{name: {value}}.Encode())
		}
	}
	return requests
}

func TestEveryRouteGivesEachRoleOnlyWhatItMaySee(t *testing.T) {
	d := newRolesFixture(t)
	roles := []string{"viewer", "support", "operator"}
	_, described := d.call(tokenOfRole["viewer"], http.MethodGet, "/api/openapi.json", "")
	seen := map[string]string{}
	for path, item := range gjson.Get(described, "paths").Map() {
		for method, operation := range item.Map() {
			least := slices.Index(roles, operation.Get("x-role").String())
			requests := sampleRequests(t, path, operation)
			for _, role := range roles[:max(least, 0)] {
				if status, answer := d.call(tokenOfRole[role], strings.ToUpper(method), requests[0], "{}"); status != http.StatusForbidden {
					t.Errorf("%s %s as %s: got %d %s", method, path, role, status, answer)
				}
			}
			// A stream has no end, and the tests of listen read it.
			if method != "get" || least < 0 || path == "/api/listen" {
				continue
			}
			for _, role := range roles[least:] {
				asked := requests
				if role != "viewer" {
					asked = requests[:1]
				}
				for _, request := range asked {
					status, answer := d.call(tokenOfRole[role], http.MethodGet, request, "")
					if role != "viewer" && status == http.StatusForbidden {
						t.Errorf("%s as %s: %s", request, role, answer)
					}
					// A refusal may repeat what was asked for. A search for a planted value must find no event.
					searched := strings.Contains(request, privateMark)
					if role == "viewer" && (searched && strings.Contains(answer, "evt_") || !searched && strings.Contains(answer, privateMark)) {
						t.Errorf("%s shows a viewer %s", request, answer)
					}
					seen[role] += answer
				}
			}
		}
	}
	for _, role := range roles[1:] {
		for _, place := range []string{"Payload", "Header", "Answer"} {
			if !strings.Contains(seen[role], privateMark+place) {
				t.Errorf("no route shows %s to the role %s", privateMark+place, role)
			}
		}
	}
	for _, want := range []string{"evt_dead", "evt_waiting", "HTTP 500"} {
		if !strings.Contains(seen["viewer"], want) {
			t.Errorf("no route shows %s to a viewer", want)
		}
	}
}
