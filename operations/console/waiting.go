package console

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/waiting"
	"github.com/hookline/hookline/schemas"
)

// WaitingQuery chooses waiting events.
type WaitingQuery struct {
	IDs       []string  `query:"id,explode" json:"ids,omitempty" doc:"Events' IDs"`
	Processor string    `query:"processor" json:"processor,omitempty"`
	Source    string    `query:"source" json:"source,omitempty"`
	Tenant    string    `query:"tenant" json:"tenant,omitempty"`
	Type      string    `query:"type" json:"type,omitempty" doc:"A glob, such as invoice.*"`
	Object    string    `query:"object" json:"object,omitempty"`
	Status    string    `query:"status" json:"status,omitempty" enum:"retrying,queued,behind,settling,held"`
	Error     string    `query:"error" json:"error,omitempty" doc:"Text to find in the last error, or in the start and the end of the handler's last answer"`
	Route     string    `query:"route" json:"route,omitempty" doc:"The key of one route"`
	Since     time.Time `query:"since" json:"since,omitzero" doc:"Only those received at or after this time"`
	Through   time.Time `query:"through" json:"through,omitzero" doc:"Only those received up to this time. An action needs it unless it has ids, and so leaves alone what arrived later"`
}

// WaitingChoice names the waiting events that an action is for.
type WaitingChoice struct {
	WaitingQuery
	Count  int  `json:"count,omitempty" minimum:"0" doc:"How many were seen. If more match, nothing is done"`
	DryRun bool `json:"dry_run,omitempty" doc:"Only count what matches"`
}

// WaitingRoute is the waiting events of one processor that share a source, a tenant and a type.
type WaitingRoute struct {
	Key       string `json:"key"`
	Processor string `json:"processor"`
	schemas.Route
	Count    int                    `json:"count"`
	Statuses map[waiting.Status]int `json:"statuses" doc:"How many have each status"`
	Last     time.Time              `json:"last" doc:"When the latest was received"`
	Failing  *schemas.FailingRoute  `json:"failing,omitempty" doc:"Set if the processor names this among the routes whose calls have only failed"`
	Events   []waiting.WaitingEvent `json:"events" doc:"The oldest, oldest first"`
}

func (r WaitingRoute) hasAnswers() bool {
	return slices.ContainsFunc(r.Events, func(e waiting.WaitingEvent) bool { return e.Response != "" })
}

// WaitingRoutes is the waiting events: failing routes first, and then the largest.
type WaitingRoutes struct {
	Count      int            `json:"count" doc:"Events on all routes"`
	Last       time.Time      `json:"last,omitzero" doc:"When the latest on all routes was received"`
	Routes     []WaitingRoute `json:"routes"`
	MoreRoutes int            `json:"more_routes" doc:"How many routes beyond the hundredth are left out"`
	Advice     []string       `json:"advice" doc:"What keeps the processors of these events from working, with the ways out"`
}

// actionTimeout ends the wait for an action's effect before a proxy ends the request.
const actionTimeout = 20 * time.Second

const waitingPath = "/api/waiting"

func (c *Console) routeWaiting() {
	route(c, view, get(waitingPath, "listWaiting", "Events that are read and not finished, by route, from Kafka alone"), func(ctx context.Context, in *struct {
		WaitingQuery
		Limit int `query:"limit" minimum:"0" maximum:"1000" default:"5" doc:"Events to list on each route"`
	}) (WaitingRoutes, error) {
		all, err := c.waitingRoutes(ctx, in.WaitingQuery, in.Limit)
		if slices.ContainsFunc(all.Routes, WaitingRoute.hasAnswers) {
			c.recordRead(ctx, schemas.ChangeReadAnswers, waitingPath)
		}
		return all, err
	})
	route(c, operate, post("/api/waiting/retry", "retryWaiting", "Call waiting events now, and wait up to 20 seconds for the effect"),
		func(ctx context.Context, in *struct{ Body WaitingChoice }) (waiting.WaitingOutcome, error) {
			return c.actOnWaiting(ctx, in.Body, schemas.WaitingRetry)
		})
	route(c, operate, post("/api/waiting/give-up", "giveUpWaiting", "Make waiting events dead letters, and wait up to 20 seconds for the effect"),
		func(ctx context.Context, in *struct{ Body WaitingChoice }) (waiting.WaitingOutcome, error) {
			return c.actOnWaiting(ctx, in.Body, schemas.WaitingGiveUp)
		})
}

func routeKey(processor string, route schemas.Route) string {
	return schemas.HashOf(processor, route.Source, route.Tenant, route.Type).String()
}

// waiting chooses events, with their answers redacted as ClickHouse has them. The result must be closed.
func (c *Console) waiting(ctx context.Context, q WaitingQuery) (*waiting.Selection, error) {
	filter := waiting.Filter{
		EventFilter: operations.EventFilter{EventIDs: q.IDs, Object: q.Object, Source: q.Source, Tenant: q.Tenant, Since: q.Since},
		Processor:   q.Processor, Status: waiting.Status(q.Status), Error: q.Error, Redact: c.shownAnswer,
		Keep: func(e *waiting.WaitingEvent) bool {
			return (q.Through.IsZero() || !e.ReceivedAt.After(q.Through)) && (q.Route == "" || q.Route == routeKey(e.Processor, e.Route()))
		},
	}
	if q.Type != "" {
		filter.Types = []string{q.Type}
	}
	if err := filter.Validate(); err != nil {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	return c.waitingEvents.Select(ctx, filter)
}

func (c *Console) actOnWaiting(ctx context.Context, choice WaitingChoice, what schemas.WaitingAction) (waiting.WaitingOutcome, error) {
	if len(choice.IDs) == 0 && choice.Through.IsZero() {
		return waiting.WaitingOutcome{}, huma.Error422UnprocessableEntity("give ids, or as through the time at which the latest event that you mean was received")
	}
	selection, err := c.waiting(ctx, choice.WaitingQuery)
	if err != nil {
		return waiting.WaitingOutcome{}, err
	}
	defer selection.Close()
	// A processor that is behind reads events that were received before those that were shown.
	if choice.Count > 0 && selection.Len() > choice.Count {
		return waiting.WaitingOutcome{}, huma.Error409Conflict(fmt.Sprintf("%d waiting events match now, not %d, so nothing was done: look at them, and try again", selection.Len(), choice.Count))
	}
	var results []waiting.WaitingResult
	if !choice.DryRun {
		defer c.sampler.reads.Forget("")
		results, err = c.waitingEvents.Act(ctx, selection, what, operations.Action{By: operator(ctx).Name}, actionTimeout)
	}
	outcome := selection.Outcome(what, results)
	outcome.DryRun = choice.DryRun
	return outcome, err
}

func (c *Console) waitingRoutes(ctx context.Context, q WaitingQuery, listed int) (WaitingRoutes, error) {
	const mostRoutes = 100
	selection, err := c.waiting(ctx, q)
	if err != nil {
		return WaitingRoutes{}, err
	}
	defer selection.Close()
	snapshot, err := c.snapshot(ctx)
	if err != nil {
		return WaitingRoutes{}, err
	}
	byKey, err := countByRoute(selection)
	if err != nil {
		return WaitingRoutes{}, err
	}
	all := WaitingRoutes{Count: selection.Len(), Routes: []WaitingRoute{}, Advice: []string{}}
	concerned := map[string]bool{}
	for _, route := range byKey {
		concerned[route.Processor] = true
		if route.Last.After(all.Last) {
			all.Last = route.Last
		}
	}
	for _, processor := range snapshot.Processors {
		if concerned[processor.Processor] {
			all.Advice = append(all.Advice, processor.Advice...)
		}
		for _, failing := range processor.Failing {
			if route := byKey[routeKey(processor.Processor, failing.Route)]; route != nil {
				route.Failing = &failing
			}
		}
	}
	routes := slices.SortedFunc(maps.Values(byKey), moreUrgent)
	shown := routes[:min(len(routes), mostRoutes)]
	if err := listOldest(selection, shown, listed); err != nil {
		return WaitingRoutes{}, err
	}
	for _, route := range shown {
		all.Routes = append(all.Routes, *route)
	}
	all.MoreRoutes = len(routes) - len(shown)
	return all, nil
}

func countByRoute(selection *waiting.Selection) (map[string]*WaitingRoute, error) {
	byKey := map[string]*WaitingRoute{}
	for event, err := range selection.All() {
		if err != nil {
			return nil, err
		}
		key := routeKey(event.Processor, event.Route())
		route := byKey[key]
		if route == nil {
			route = &WaitingRoute{Key: key, Processor: event.Processor, Route: event.Route(), Statuses: map[waiting.Status]int{}, Events: []waiting.WaitingEvent{}}
			byKey[key] = route
		}
		route.Count++
		route.Statuses[event.Status]++
		route.Last = event.ReceivedAt
	}
	return byKey, nil
}

func moreUrgent(a, b *WaitingRoute) int {
	switch {
	case a.Failing != nil && b.Failing == nil:
		return -1
	case a.Failing == nil && b.Failing != nil:
		return 1
	}
	return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Key, b.Key))
}

// listOldest is a second pass, so that only the routes that are shown hold events in memory.
func listOldest(selection *waiting.Selection, routes []*WaitingRoute, most int) error {
	byKey := map[string]*WaitingRoute{}
	for _, route := range routes {
		byKey[route.Key] = route
	}
	for event, err := range selection.All() {
		if err != nil {
			return err
		}
		if route := byKey[routeKey(event.Processor, event.Route())]; route != nil && len(route.Events) < most {
			route.Events = append(route.Events, event)
		}
	}
	return nil
}
