package analytics

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// ErrBadSearch marks a search that makes no sense as it was asked.
var ErrBadSearch = errors.New("cannot search")

// Search chooses events. An empty field matches all.
type Search struct {
	// ID is an event's ID or, if no event has it, an object's.
	ID string
	// Mentions is an event's ID, an object's, or a whole value in a payload.
	Mentions string
	// Event and Object also list the duplicates that the ingress caught, which have no stored copy.
	Event  string
	Object string
	Source string
	Tenant string
	// Type is a glob, as in a processor's config.
	Type string
	// Outcome is one of [Outcomes].
	Outcome   string
	Processor string
	// Origin is one of [Origins].
	Origin string
	// Run is the ID of a run of the reconciler.
	Run string
	// Since is inclusive and Until exclusive.
	Since, Until time.Time
	// Cursor is the Next or Previous of another page.
	Cursor string
	Limit  int
}

// Found is a stored copy of an event or, in a search by outcome, a decision or request that had it.
type Found struct {
	At         time.Time `ch:"time" json:"at"`
	DeliveryID string    `ch:"delivery_id" json:"delivery_id"`
	Source     string    `ch:"source" json:"source"`
	Tenant     string    `ch:"tenant" json:"tenant"`
	EventID    string    `ch:"event_id" json:"event_id" doc:"Empty for a request that was refused"`
	EventType  string    `ch:"event_type" json:"event_type"`
	ObjectID   string    `ch:"object_id" json:"object_id"`
	Origin     string    `ch:"origin" json:"origin"`
	About      *bool     `ch:"about" json:"about,omitempty" doc:"In a search by mentions: the ID is the event's own or its object's, and not only in its payload"`
	Verdicts   []Verdict `ch:"-" json:"outcomes"`
}

// Verdict is what a processor, or else the ingress, made of an event.
type Verdict struct {
	Processor string `ch:"by" json:"processor" doc:"Empty for the ingress"`
	Outcome   string `ch:"verdict" json:"outcome"`
	Detail    string `ch:"detail" json:"detail" doc:"The error, or the reason for a refusal"`
	Stale     bool   `ch:"stale" json:"stale" doc:"A newer version had been handled, whether or not this one was skipped"`
}

// Page is one page of a search, newest first.
type Page struct {
	Events   []Found `json:"events"`
	Next     string  `json:"next,omitempty" doc:"The cursor of the next page, if there is one"`
	Previous string  `json:"previous,omitempty" doc:"The cursor of the page of newer rows, unless this is the first page"`
}

// Search finds one page.
func (h History) Search(ctx context.Context, s Search) (Page, error) {
	if s.ID != "" {
		return h.searchID(ctx, s)
	}
	return h.page(ctx, s)
}

func (h History) page(ctx context.Context, s Search) (Page, error) {
	from, err := h.selections(s)
	if err != nil {
		return Page{}, err
	}
	start, err := h.pageStart(ctx, from, s)
	if err != nil {
		return Page{}, err
	}
	rows, err := h.pageRows(ctx, from, s, start)
	if err != nil {
		return Page{}, err
	}
	page, end := Page{Events: []Found{}}, start
	for _, r := range rows[:min(len(rows), s.Limit)] {
		r.Verdicts = []Verdict{}
		if r.Outcome != "" {
			r.Verdicts = append(r.Verdicts, r.Verdict)
		}
		r.ObjectID = cmp.Or(r.ObjectID, s.Object) // a request's row has none
		r.Source = h.Sources.Current(r.Source)
		page.Events = append(page.Events, r.Found)
		end = end.after(r.At)
	}
	if len(rows) > s.Limit {
		page.Next = end.olderCursor()
	}
	if start != newest {
		page.Previous = start.newerCursor()
	}
	return page, h.addVerdicts(ctx, page.Events)
}

// searchID asks twice, since with OR neither index would be used.
func (h History) searchID(ctx context.Context, s Search) (Page, error) {
	byEvent := s
	byEvent.Event = s.ID
	page, err := h.page(ctx, byEvent)
	if err != nil || len(page.Events) > 0 {
		return page, err
	}
	s.Object = s.ID
	return h.page(ctx, s)
}

type foundRow struct {
	Found
	Verdict
}

// pageRows reads one row more than the page, which tells whether there is another.
func (h History) pageRows(ctx context.Context, from []selection, s Search, start position) ([]foundRow, error) {
	const order = "ORDER BY time DESC, delivery_id DESC, event_id DESC, tenant, by, verdict LIMIT ?"
	since, until := s.period()
	if start != newest && start.nextMillisecond().Before(until) {
		until = start.nextMillisecond()
	}
	wanted := start.shown + s.Limit + 1
	var selects []clause
	for _, one := range from {
		conditions := one.within(since, until)
		if one.countedByRollup() {
			busy, err := h.latestMinutes(ctx, one, since, until, wanted)
			if err != nil {
				return nil, err
			}
			conditions = append(conditions, busy)
		}
		selects = append(selects, joined(" ",
			sql("(SELECT "+one.time+" AS time, delivery_id, source, tenant, event_id, event_type, "+one.columns+", "+one.about+" AS about FROM "+one.table),
			where(conditions...), sql(order+one.settings()+")", wanted)))
	}
	return selectAll[foundRow](ctx, h, sql("SELECT * FROM ("), joined(" UNION ALL ", selects...), sql(") "+order+" OFFSET ?", s.Limit+1, start.shown))
}
