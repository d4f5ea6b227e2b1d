package alerts

import (
	"maps"
	"net/url"
	"time"
)

// link is a page of the console, with its filters. The zero value is the overview, which works while
// Kafka or ClickHouse is down.
type link struct {
	page string
	// outcome, eventType and origin narrow the Events page.
	outcome, eventType, origin string
}

// The pages that rules lead to.
var (
	toWaiting     = link{page: "waiting"}
	toDeadLetters = link{page: "dead-letters"}
	toQuarantine  = link{page: "quarantine"}
	toReconciles  = link{page: "reconciles"}
	toShapes      = link{page: "shapes"}
	toSources     = link{page: "sources"}
	toActivity    = link{page: "activity"}
	toEvents      = link{page: "events"}
	toRejected    = link{page: "events", outcome: "rejected"}
	toUnavailable = link{page: "events", outcome: "unavailable"}
	toAccepted    = link{page: "events", outcome: "accepted"}
	toFailedCalls = link{page: "events", outcome: "failed"}
	toRecovered   = link{page: "events", origin: "reconciled"}
)

// fragment is the link as the console's address has it, narrowed to a subject. A page gets only the filters that it has.
func (l link) fragment(about Subject, since time.Time) string {
	filters := url.Values{}
	switch l.page {
	case toEvents.page:
		filters = url.Values{"source": {about.Source}, "processor": {about.Processor}, "outcome": {l.outcome}, "type": {l.eventType}, "origin": {l.origin}}
		if !since.IsZero() {
			filters.Set("since", since.UTC().Format(time.RFC3339))
		}
	case toWaiting.page, toDeadLetters.page:
		filters.Set("processor", about.Processor)
	case toQuarantine.page, toShapes.page:
		filters.Set("source", about.Source)
	}
	maps.DeleteFunc(filters, func(_ string, values []string) bool { return values[0] == "" })
	if len(filters) == 0 {
		return "#/" + l.page
	}
	return "#/" + l.page + "?" + filters.Encode()
}

// pageFor returns where a finding leads. A list of what the rule counts begins where the rule's window does.
func (r rule) pageFor(f finding, now time.Time) string {
	to := r.link
	if f.link != nil {
		to = *f.link
	}
	var since time.Time
	if to.outcome+to.origin != "" && r.Window > 0 {
		since = now.Add(-r.Window).Truncate(time.Minute)
	}
	return to.fragment(f.Subject, since)
}
