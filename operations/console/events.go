package console

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hookline/hookline/internal/erasure"
	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/sinks/analytics"
)

// SearchQuery chooses events.
type SearchQuery struct {
	ID        string    `query:"id" maxLength:"2000" doc:"An event's ID or, if no event has it, an object's"`
	Mentions  string    `query:"mentions" maxLength:"2000" doc:"An event's ID, an object's, or a whole value anywhere in a payload. It needs the role support"`
	Object    string    `query:"object" maxLength:"2000" doc:"An object's ID. The duplicates that the ingress caught are listed too"`
	Source    string    `query:"source" maxLength:"100"`
	Tenant    string    `query:"tenant" maxLength:"2000"`
	Type      string    `query:"type" maxLength:"500" doc:"A glob, such as invoice.*"`
	Outcome   string    `query:"outcome" enum:"succeeded,failed,deferred,dead,stale,duplicate,accepted,rejected,unavailable,handshake" doc:"With this or a processor, each row is a decision or a request"`
	Processor string    `query:"processor" maxLength:"100"`
	Origin    string    `query:"origin" enum:"webhook,reconciled,replay"`
	Run       string    `query:"run" maxLength:"100" doc:"The ID of a run of the reconciler, for the events that it recovered"`
	Since     time.Time `query:"since"`
	Until     time.Time `query:"until"`
}

func (q *SearchQuery) search(cursor string, limit int) analytics.Search {
	return analytics.Search{
		ID: q.ID, Object: q.Object, Source: q.Source, Tenant: q.Tenant, Type: q.Type, Outcome: q.Outcome, Processor: q.Processor,
		Mentions: q.Mentions, Origin: q.Origin, Run: q.Run, Since: q.Since, Until: q.Until, Cursor: cursor, Limit: limit,
	}
}

// EventName picks out one event. It is never part of a path, since an ID can hold slashes and dots.
type EventName struct {
	ID     string `query:"id" json:"id" required:"true" minLength:"1" maxLength:"2000"`
	Source string `query:"source" json:"source,omitempty" maxLength:"100" doc:"Needed if two sources have the ID"`
	Tenant string `query:"tenant" json:"tenant,omitempty" maxLength:"2000" doc:"Needed if two tenants have the ID"`
}

func (n *EventName) name() analytics.Name {
	return analytics.Name{Source: n.Source, Tenant: n.Tenant, EventID: n.ID}
}

// EventPage is one event. While ClickHouse lacks it, its dead letter stands in.
type EventPage struct {
	analytics.Story
	Truncated   bool                 `json:"truncated" doc:"The payload is cut at 1 MiB. /api/event/payload has all of it"`
	DeadLetters []deadletters.Letter `json:"dead_letters"`
	Missing     Missing              `json:"missing"`
}

// shownBytes is as much of a payload as a browser lays out quickly.
const shownBytes = 1 << 20

func (c *Console) routeEvents() {
	route(c, view, get("/api/events", "searchEvents", "Search, newest first"), func(ctx context.Context, in *struct {
		SearchQuery
		Cursor string `query:"cursor" doc:"The next or previous of another page"`
		Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"50"`
	}) (analytics.Page, error) {
		return c.history.Search(ctx, in.search(in.Cursor, in.Limit))
	})
	route(c, viewPayload, get("/api/event", "getEvent", "An event with its payload, deliveries, attempts and dead letters"), c.event)
	c.routeExports()
}

func (c *Console) event(ctx context.Context, in *EventName) (EventPage, error) {
	page, err := c.wholeEvent(ctx, in)
	page.Truncated = len(page.Content.Payload) > shownBytes
	if page.Truncated {
		page.Content.Payload = page.Content.Payload[:shownBytes]
	}
	return page, err
}

func (c *Console) wholeEvent(ctx context.Context, in *EventName) (EventPage, error) {
	var page EventPage
	var letters []deadletters.Letter
	kafkaErr, storyErr := queryBoth(ctx, func(ctx context.Context) (err error) {
		letters, err = c.lettersOf(ctx, deadletters.Filter{Status: deadletters.AnyStatus, EventFilter: operations.EventFilter{EventIDs: []string{in.ID}, Source: in.Source}})
		return err
	}, func(ctx context.Context) (err error) {
		page.Story, err = c.history.Story(ctx, in.name())
		return err
	})
	if storyErr != nil {
		last := len(letters) - 1
		for last >= 0 && in.Tenant != "" && letters[last].Tenant != in.Tenant {
			last--
		}
		if last < 0 || errors.Is(storyErr, analytics.ErrBadSearch) {
			return page, storyErr
		}
		for whole, err := range c.deadLetters.Details(ctx, deadletters.ListingOf(letters[last])) {
			if err != nil {
				return page, err
			}
			page.Story = c.storyOf(&whole)
		}
	}
	page.DeadLetters = slices.DeleteFunc(letters, func(l deadletters.Letter) bool { return l.Source != page.Event.Source || l.Tenant != page.Event.Tenant })
	// An earlier release, or the sink of one during an upgrade, may have stored a signature.
	page.Content.Headers = c.pipeline.Privacy[page.Event.Source].HeaderLines(page.Content.Headers)
	page.Missing = Missing{errorText(kafkaErr), errorText(storyErr)}
	return page, nil
}

// storyOf tells as much as a dead letter can.
func (c *Console) storyOf(l *deadletters.Detail) analytics.Story {
	story := analytics.Story{Copies: []analytics.Copy{}, Requests: []analytics.Request{}, Attempts: []analytics.Decision{}, Event: analytics.Copy{
		ReceivedAt: l.ReceivedAt, Source: l.Source, Tenant: l.Tenant, EventID: l.EventID, EventType: l.EventType, ObjectID: l.ObjectID,
		PayloadBytes: uint32(l.PayloadBytes),
	}}
	payload, kept := c.pipeline.Redact(l.Source, l.Payload)
	story.Content = analytics.Content{Kept: string(kept), Payload: string(payload)}
	if l.PayloadKept == erasure.Kept || l.Payload == nil {
		story.Content = analytics.Content{Kept: l.PayloadKept}
	}
	for i, f := range l.Failures {
		outcome := "failed"
		if i == len(l.Failures)-1 {
			outcome = "dead"
		} else if f.Deferred {
			outcome = "deferred"
		}
		story.Attempts = append(story.Attempts, analytics.Decision{
			At: f.At, Processor: l.Processor, Attempt: uint32(f.Attempt), Outcome: outcome,
			ErrorClass: string(f.Class), Error: f.Error, Status: uint16(f.Status), Response: c.shownAnswer(l.Source, f.Response),
		})
	}
	return story
}
