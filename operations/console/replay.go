package console

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/replay"
	"github.com/hookline/hookline/schemas"
	"github.com/hookline/hookline/sinks/analytics"
)

// EventReplay asks for one event to be sent to one processor again, with a new idempotency key.
type EventReplay struct {
	EventName
	Processor string `json:"processor"`
	RequestID string `json:"request_id" minLength:"1" maxLength:"100" doc:"However often a request is sent under one ID, the event runs once"`
	Force     bool   `json:"force,omitempty" doc:"Hand it over even if it is stale"`
}

// ReplayTarget is a processor that selects an event.
type ReplayTarget struct {
	Processor string `json:"processor"`
	Refusal   string `json:"refusal,omitempty" doc:"Why the event cannot be replayed to it now"`
	Stale     bool   `json:"stale" doc:"It would skip the event, so a replay needs force"`
}

var errGone = huma.Error410Gone("Kafka no longer keeps this event, and ClickHouse's copy may be redacted, so it cannot be replayed")

func (c *Console) routeReplay() {
	route(c, operate, get("/api/event/replay", "listReplayTargets", "The processors that select an event, and whether it can be replayed to each"), c.replayTargets)
	route(c, operate, post("/api/event/replay", "replayEvent", "Send an event from Kafka to a processor again"), c.replayEvent)
}

// locate takes from ClickHouse only where the event is. Its bytes come from Kafka.
func (c *Console) locate(ctx context.Context, name *EventName) (operations.EventFilter, error) {
	copies, err := c.history.Copies(ctx, name.name())
	if err != nil {
		return operations.EventFilter{}, fmt.Errorf("%w; `hookline replay` searches Kafka itself", err)
	}
	copies = slices.DeleteFunc(copies, func(c analytics.Copy) bool { return c.Origin == string(schemas.OriginReplay) })
	if len(copies) == 0 {
		return operations.EventFilter{}, errGone
	}
	latest := copies[len(copies)-1]
	return operations.EventFilter{
		EventIDs: []string{latest.EventID}, Source: latest.Source, At: &operations.Place{Partition: int32(latest.Partition), Offset: int64(latest.Offset)},
	}, nil
}

// refusal says why a plan for one event sends nothing, unless force would cure that.
func refusal(plan *replay.Plan) string {
	switch {
	case plan.Erased > 0:
		return "this event is erased, so nothing is left to replay"
	case plan.Unselected > 0:
		return "the sources, types or filter of " + plan.Processor + " leave this event out: choose another processor"
	case plan.Undecided > 0:
		return "nothing says that " + plan.Processor + " is meant to get " + plan.FilterError
	case plan.Unfinished > 0:
		return "processor " + plan.Processor + " has not finished this event, so a replay would make it take effect twice: wait for it, retry it now or give it up"
	case plan.Dead > 0:
		return "this event is an open dead letter of " + plan.Processor + ": replay the letter, which keeps its idempotency key"
	}
	return ""
}

func (c *Console) replayTargets(ctx context.Context, in *EventName) ([]ReplayTarget, error) {
	filter, err := c.locate(ctx, in)
	if err != nil {
		return nil, err
	}
	targets := []ReplayTarget{}
	for _, processor := range slices.Sorted(maps.Keys(c.inst.Processors)) {
		plan, err := replay.Prepare(ctx, c.inst, c.deadLetters, replay.Request{Processor: processor, Filter: filter})
		if err != nil {
			return nil, err
		}
		plan.Close()
		if plan.Matched() == 0 {
			return nil, errGone
		}
		if plan.Unselected == 0 {
			targets = append(targets, ReplayTarget{Processor: processor, Refusal: refusal(plan), Stale: plan.Stale > 0})
		}
	}
	return targets, nil
}

func (c *Console) replayEvent(ctx context.Context, in *struct{ Body EventReplay }) (Done, error) {
	asked := in.Body
	filter, err := c.locate(ctx, &asked.EventName)
	if err != nil {
		return Done{}, err
	}
	plan, err := replay.Prepare(ctx, c.inst, c.deadLetters, replay.Request{ID: asked.RequestID, Processor: asked.Processor, Filter: filter, Force: asked.Force})
	if err != nil {
		return Done{}, err
	}
	defer plan.Close()
	switch why := refusal(plan); {
	case why != "":
		return Done{}, huma.Error409Conflict(why)
	case plan.Stale > 0:
		return Done{}, huma.Error409Conflict("processor " + asked.Processor + " would skip this event as stale, and call no handler: to deliver it all the same, force it")
	case plan.Events == 0:
		return Done{}, errGone
	}
	sent, err := replay.Send(ctx, c.inst, plan, operations.Action{By: operator(ctx).Name})
	return Done{sent}, err
}
