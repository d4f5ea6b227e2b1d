package analytics

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/sinks/clickhouse"
)

// stream is the rows of one table that have an outcome.
type stream struct {
	table, time, columns string
	// condition chooses the rows, and count is how the table's rollup counts the same ones.
	condition, count string
}

var copies = stream{"events", "received_at", "object_id, origin, '' AS by, '' AS verdict, '' AS detail, false AS stale", "1", "copies"}

func decisions(condition, count string) stream {
	return stream{"attempts", "at", "object_id, origin, processor AS by, outcome AS verdict, error AS detail, stale", condition, count}
}

func requests(outcome, count string) stream {
	columns := requestColumns("if(count > 1, format('{} ({} requests)', reason, count), reason)")
	return stream{"deliveries", "received_at", columns, "outcome = '" + outcome + "'", count}
}

func requestColumns(detail string) string {
	return "'' AS object_id, 'webhook' AS origin, '' AS by, outcome AS verdict, " + detail + " AS detail, false AS stale"
}

// byEvent turns a stream of requests into one that has a row for each event of a batch.
func (s stream) byEvent() stream {
	if s.table == "deliveries" {
		s.table, s.columns = "event_deliveries", requestColumns("reason")
	}
	return s
}

// Outcomes can be searched for.
var Outcomes = []string{"succeeded", "failed", "deferred", "dead", "stale", "duplicate", "accepted", "rejected", "unavailable", "handshake"}

var streams = map[string][]stream{
	"":          {copies},
	"succeeded": {decisions("outcome = 'succeeded'", "succeeded")},
	// This is what the failure rate counts: in an outage, every failed call is deferred.
	"failed":      {decisions("outcome IN ('failed', 'deferred', 'dead')", "failed_calls")},
	"deferred":    {decisions("outcome = 'deferred'", "deferred")},
	"dead":        {decisions("outcome = 'dead'", "dead")},
	"stale":       {decisions("outcome = 'stale'", "stale_skipped")},
	"duplicate":   {decisions("outcome = 'duplicate'", "duplicates"), requests("duplicate", "duplicates")},
	"accepted":    {requests("accepted", "accepted")},
	"rejected":    {requests("rejected", "rejected")},
	"unavailable": {requests("unavailable", "unavailable")},
	"handshake":   {requests("handshake", "handshakes")},
}

// Origins can be searched for.
var Origins = []string{"webhook", "reconciled", "replay"}

// copiesByOrigin has the columns of events_rollup that count each origin.
var copiesByOrigin = map[string]string{"webhook": "webhooks", "reconciled": "reconciled", "replay": "replays"}

// selection is the rows of a stream that a search asks for.
type selection struct {
	stream
	// rollupKeys are conditions on columns that the table's rollup has too, and others are the rest.
	rollupKeys, others []clause
	// source is the one of rollupKeys that chooses a source, if any does.
	source clause
	// byID is set if an event's or an object's ID chooses the rows.
	byID bool
	// about is the SQL for [Found.About].
	about string
}

// countedByRollup reports whether the rollup can tell which minutes hold a match.
func (s selection) countedByRollup() bool { return len(s.others) == 0 }

// within returns all the conditions for the rows of a period.
func (s selection) within(since, until time.Time) []clause {
	period := sql(s.time + " >= " + instant(since) + " AND " + s.time + " < " + instant(until))
	return slices.Concat([]clause{sql(s.condition), period}, s.rollupKeys, s.others)
}

// period fills in the ends that a search leaves open. Rows may be stamped by a clock that runs ahead of this one.
func (s Search) period() (since, until time.Time) {
	return cmp.Or(s.Since, time.Unix(0, 0)), cmp.Or(s.Until, time.Now().AddDate(1, 0, 0))
}

// streams checks a search, and returns what it reads.
func (s Search) streams() ([]stream, error) {
	from, known := streams[s.Outcome]
	switch {
	case !known:
		return nil, fmt.Errorf("%w: %q is not an outcome: choose from %s", ErrBadSearch, s.Outcome, strings.Join(Outcomes, ", "))
	case s.Origin != "" && !slices.Contains(Origins, s.Origin):
		return nil, fmt.Errorf("%w: %q is not an origin: choose from %s", ErrBadSearch, s.Origin, strings.Join(Origins, ", "))
	case !s.Until.IsZero() && !s.Since.Before(s.Until):
		return nil, fmt.Errorf("%w: since must come before until", ErrBadSearch)
	case len(s.Mentions) > clickhouse.LongestMention:
		return nil, fmt.Errorf("%w: an ID has at most %d bytes", ErrBadSearch, clickhouse.LongestMention)
	case s.Processor != "" && s.Outcome == "":
		return []stream{decisions("1", "calls + duplicates + stale_skipped")}, nil
	case s.Processor != "" || s.Run != "" || cmp.Or(s.Origin, "webhook") != "webhook":
		if from[0].table == "deliveries" {
			return nil, fmt.Errorf("%w: %s is an outcome of the ingress: leave out the processor, the origin and the run", ErrBadSearch, s.Outcome)
		}
		return from[:1], nil
	case s.Outcome == "" && s.ID == "" && s.Event+s.Object != "":
		return []stream{copies, requests("duplicate", "duplicates")}, nil
	}
	return from, nil
}

// selections returns the parts of a search. No row is in two of them.
func (h History) selections(s Search) ([]selection, error) {
	from, err := s.streams()
	if err != nil {
		return nil, err
	}
	var all []selection
	for _, one := range from {
		if s.Event+s.Object+s.Mentions != "" {
			one = one.byEvent()
		}
		if s.Mentions == "" {
			all = append(all, h.narrow(one, s))
		} else {
			all = append(all, h.narrow(one, s).mentioning(s.Mentions)...)
		}
	}
	return all, nil
}

// mentioning splits a selection by where an event has the ID, since with OR no index would be used.
func (s selection) mentioning(id string) []selection {
	part := func(about bool, condition clause) selection {
		one := s
		one.about, one.others = fmt.Sprintf("toNullable(%t)", about), slices.Concat(s.others, []clause{condition})
		// A value can be in any number of payloads, so those are read in order, until the page is full.
		one.byID = s.byID || about || s.table != "events"
		return one
	}
	return []selection{
		part(true, sql("event_id = ?", id)),
		part(true, s.ofEvents(sql("object_id = ? AND event_id != ?", id, id))),
		part(false, s.ofEvents(sql("has(mentions, xxHash64(?)) AND object_id != ? AND event_id != ?", id, id, id))),
	}
}

// ofEvents matches a stream's rows for the events that meet a condition on the events table.
func (s selection) ofEvents(condition clause) clause {
	if s.table == "events" {
		return condition
	}
	source := "source"
	if s.source.text != "" {
		// The search has chosen the source, whose name may have changed between the two rows.
		source, condition = "''", joined(" AND ", s.source, condition)
	}
	events := func(columns string) clause {
		return joined(" ", sql("SELECT "+columns+" FROM events"), where(condition))
	}
	names := events(source + ", tenant, event_id")
	if s.table == "event_deliveries" { // rows from before deliveries had a tenant have none
		names = joined(" UNION ALL ", names, events(source+", '', event_id"))
	}
	// The first test uses the index. The second leaves out another source's or tenant's event with the same ID.
	return joined("", sql("event_id IN ("), events("event_id"), sql(") AND ("+source+", tenant, event_id) IN ("), names, sql(")"))
}

// settings ends the selection's query. ClickHouse 26.3 uses no index on an ID while it reads a table in order of time.
func (s selection) settings() string {
	if s.byID {
		return " SETTINGS optimize_read_in_order = 0"
	}
	return ""
}

var globToLike = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`, "*", "%", "?", "_")

// ifGiven returns a condition on a value, or none if the value is empty.
func ifGiven(condition, value string) []clause {
	if value == "" {
		return nil
	}
	return []clause{sql(condition, value)}
}

// narrow applies a search's filters to a stream.
func (h History) narrow(from stream, s Search) selection {
	one := selection{
		stream:     from,
		byID:       s.Event+s.Object != "",
		about:      "CAST(NULL, 'Nullable(Bool)')",
		rollupKeys: slices.Concat(ifGiven("event_type LIKE ?", globToLike.Replace(s.Type)), ifGiven("processor = ?", s.Processor)),
		others: slices.Concat(ifGiven("event_id = ?", s.Event), ifGiven("tenant = ?", s.Tenant),
			ifGiven("delivery_id = ? AND origin = 'reconciled'", s.Run)),
	}
	if s.Source != "" {
		one.source = h.fromSource(s.Source)
		one.rollupKeys = append(one.rollupKeys, one.source)
	}
	if from.table == "event_deliveries" && s.Object != "" {
		one.others = append(one.others, one.ofEvents(sql("object_id = ?", s.Object)))
	}
	if from.table == "deliveries" || from.table == "event_deliveries" {
		return one // every request is a webhook
	}
	one.others = append(one.others, ifGiven("object_id = ?", s.Object)...)
	if from == copies && s.Origin != "" {
		one.condition, one.count = "origin = '"+s.Origin+"'", copiesByOrigin[s.Origin] // it is one of Origins
	} else {
		one.others = append(one.others, ifGiven("origin = ?", s.Origin)...)
	}
	return one
}
