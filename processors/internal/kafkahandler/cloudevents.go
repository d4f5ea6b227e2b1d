package kafkahandler

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hookline/hookline/schemas"
)

// cloudEventHeaders returns the attributes of CloudEvents 1.0, as its Kafka binding writes them in binary mode.
func cloudEventHeaders(event *schemas.Event, stale bool) []kgo.RecordHeader {
	// Consumers may take two events with one source and ID for duplicates. An ID is unique only within
	// its tenant, and one that is a hash of the body only for a time.
	source, id := "/sources/"+url.PathEscape(event.Source), event.ID
	if event.Tenant != "" {
		source += "/tenants/" + url.PathEscape(event.Tenant)
	}
	if event.Window > 0 {
		id += "/" + event.DeliveryID
	}
	attributes := [...]struct{ name, value string }{
		{"ce_specversion", "1.0"},
		{"ce_id", id},
		{"ce_source", source},
		{"ce_type", cmp.Or(strings.TrimSpace(event.Type), "unknown")},
		{"ce_subject", event.ObjectID},
		{"ce_time", event.ReceivedAt.UTC().Format(time.RFC3339Nano)},
		{"ce_tenant", event.Tenant},
		{"ce_objectkind", event.ObjectKind},
		{"ce_origin", string(event.Origin)},
		{"ce_stale", strconv.FormatBool(stale)},
		{schemas.HeaderTraceParent, string(event.Trace)},
	}
	headers := make([]kgo.RecordHeader, 0, len(attributes)+1) // the content type follows
	for _, attribute := range attributes {
		if attribute.value != "" {
			headers = append(headers, kgo.RecordHeader{Key: attribute.name, Value: attributeText(attribute.value)})
		}
	}
	return headers
}

// attributeText percent-encodes what an attribute may not hold: control characters, and bytes that are not UTF-8.
func attributeText(value string) []byte {
	forbidden := func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }
	if strings.ContainsFunc(value, forbidden) {
		return []byte(url.PathEscape(value))
	}
	return []byte(value)
}
