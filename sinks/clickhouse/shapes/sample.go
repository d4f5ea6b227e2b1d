package shapes

import (
	"bytes"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/schemas"
)

// largestPayload bounds the time that one event can take.
const largestPayload = 1 << 20

// sample is an event that is looked at.
type sample struct {
	at         time.Time
	tenant, id string
	tenantBits uint64
	apiVersion string
	body       gjson.Result
	bodyHash   uint64
}

// newSample returns nil for a payload that has no fields.
func newSample(e *schemas.Event) *sample {
	body := gjson.Parse(asJSON(e.Payload))
	if !body.IsObject() && !body.IsArray() {
		return nil
	}
	tenant := xxhash.Sum64String(e.Tenant)
	return &sample{
		at: e.ReceivedAt.Truncate(time.Millisecond), tenant: strings.Clone(e.Tenant), id: strings.Clone(e.ID),
		tenantBits: 1<<(tenant%64) | 1<<(tenant>>8%64) | 1<<(tenant>>16%64),
		apiVersion: apiVersion(e.Headers, body), body: body, bodyHash: xxhash.Sum64(e.Payload),
	}
}

var formStart = regexp.MustCompile(`^[\w.%\[\]-]+=`)

// asJSON gives a form as an object of strings, or as the JSON in its field payload, where GitHub and Slack put it.
func asJSON(payload []byte) string {
	payload = bytes.TrimPrefix(payload, []byte("\ufeff"))
	if json.Valid(payload) {
		return string(payload)
	}
	if !formStart.Match(payload) {
		return ""
	}
	form, err := url.ParseQuery(string(payload))
	if err != nil {
		return ""
	}
	if inner := form.Get("payload"); json.Valid([]byte(inner)) {
		return inner
	}
	fields := map[string]string{}
	for name := range form {
		fields[name] = form.Get(name)
	}
	text, _ := json.Marshal(fields) // a map of strings cannot fail
	return string(text)
}

var (
	versionHeaders = []string{"X-Shopify-Api-Version", "Shopify-Api-Version", "Square-Version", "Paddle-Version", "X-Api-Version", "Api-Version"}
	versionFields  = []string{"api_version", "apiVersion", "ApiVersion", "event.api_version"}
	versionText    = regexp.MustCompile(`^[\w.-]{1,40}$`)
)

// apiVersion returns the version of the provider's API that an event names, if it names one.
func apiVersion(headers []schemas.Header, body gjson.Result) string {
	for _, header := range headers {
		if slices.Contains(versionHeaders, header.Name) && versionText.MatchString(header.Value) {
			return strings.Clone(header.Value)
		}
	}
	for _, path := range versionFields {
		// Looking for the key first is many times faster than a look-up that finds nothing.
		if !strings.Contains(body.Raw, path[strings.IndexByte(path, '.')+1:]) {
			continue
		}
		if version := body.Get(path).String(); versionText.MatchString(version) {
			return strings.Clone(version)
		}
	}
	return ""
}
