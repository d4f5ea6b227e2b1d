package console

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/operations"
	"github.com/hookline/hookline/operations/deadletters"
	"github.com/hookline/hookline/schemas"
)

// LetterQuery chooses dead letters.
type LetterQuery struct {
	Status    string `query:"status" enum:"open,replayed,discarded,any" default:"open"`
	Processor string `query:"processor"`
	Source    string `query:"source"`
	Tenant    string `query:"tenant"`
	Error     string `query:"error" doc:"Text to find in the error, or in the start and the end of the handler's answer"`
	Group     string `query:"group" doc:"The key of one group"`
}

// Choice names dead letters: by ID, or by a filter with the time of the latest that was seen.
type Choice struct {
	IDs       []string  `json:"ids,omitempty"`
	Status    string    `json:"status,omitempty" enum:"open,discarded" doc:"Those with this status, open by default"`
	Processor string    `json:"processor,omitempty"`
	Source    string    `json:"source,omitempty"`
	Tenant    string    `json:"tenant,omitempty"`
	Error     string    `json:"error,omitempty"`
	Group     string    `json:"group,omitempty"`
	Through   time.Time `json:"through,omitzero" doc:"Needed without ids. Letters that died later are left alone, so a repeated request does nothing more"`
	Count     int       `json:"count,omitempty" minimum:"0" doc:"How many were seen. If more match, nothing is done"`
	Force     bool      `json:"force,omitempty" doc:"For a replay: hand over even an event that is stale"`
	DryRun    bool      `json:"dry_run,omitempty" doc:"Only count what would be done"`
}

// Resolved is the answer to a replay or a discard of dead letters.
type Resolved struct {
	Count int `json:"count" doc:"How many were acted on, or would be. It is 0 if an earlier request had done all"`
	Stale int `json:"stale" doc:"How many are left as they are, because their processors would skip them as stale. A forced replay leaves none"`
}

const lettersPath = "/api/dead-letters"

func (c *Console) routeLetters() {
	route(c, view, get(lettersPath, "listDeadLetters", "Dead letters grouped by error, from Kafka alone"), func(ctx context.Context, in *struct {
		LetterQuery
		Limit int `query:"limit" minimum:"0" maximum:"1000" default:"5" doc:"Letters to list in each group"`
	}) (deadletters.Groups, error) {
		all, err := c.deadLetters.Groups(ctx, deadletters.GroupFilter{
			Status: schemas.DeadLetterStatus(in.Status), Processor: in.Processor, Source: in.Source, Tenant: in.Tenant, Error: in.Error, Group: in.Group,
		}, in.Limit)
		hasAnswers := false
		for _, group := range all.Groups {
			for i, letter := range group.Letters {
				group.Letters[i].Response = c.shownAnswer(letter.Source, letter.Response)
				hasAnswers = hasAnswers || group.Letters[i].Response != ""
			}
		}
		if hasAnswers {
			c.recordRead(ctx, schemas.ChangeReadAnswers, lettersPath)
		}
		return all, err
	})
	route(c, operate, post("/api/dead-letters/replay", "replayDeadLetters", "Send dead letters to their processors again, with the same idempotency keys"), c.replayLetters)
	route(c, operate, post("/api/dead-letters/discard", "discardDeadLetters", "Mark dead letters discarded"), c.discardLetters)
}

// letters lists dead letters, redacted as ClickHouse has them.
func (c *Console) letters(ctx context.Context, filter deadletters.Filter) (deadletters.Listing, error) {
	letters, err := c.deadLetters.List(ctx, filter)
	return letters.Where(func(l *deadletters.Letter) bool {
		l.Response = c.shownAnswer(l.Source, l.Response)
		return true
	}), err
}

// shownAnswer withholds the answers of a source whose payloads are not kept, or whose rule is not known.
func (c *Console) shownAnswer(source, response string) string {
	if rule, known := c.pipeline.Privacy[source]; !known || rule.Withhold {
		return ""
	}
	return response
}

// lettersOf is for a filter that names one event.
func (c *Console) lettersOf(ctx context.Context, filter deadletters.Filter) ([]deadletters.Letter, error) {
	letters, err := c.letters(ctx, filter)
	if err != nil {
		return []deadletters.Letter{}, err
	}
	return letters.Collect()
}

func (c *Console) queryLetters(ctx context.Context, q LetterQuery, ids ...string) (deadletters.Listing, error) {
	letters, err := c.letters(ctx, deadletters.Filter{
		EventFilter: operations.EventFilter{Source: q.Source, Tenant: q.Tenant},
		IDs:         ids, Processor: q.Processor, Group: q.Group, Status: schemas.DeadLetterStatus(q.Status),
	})
	// The text is looked for after redaction, or a search could spell out what was hidden.
	text := strings.ToLower(q.Error)
	return letters.Where(func(l *deadletters.Letter) bool {
		return text == "" || strings.Contains(strings.ToLower(l.Error+"\n"+l.Response), text)
	}), err
}

func (c *Console) replayLetters(ctx context.Context, in *struct{ Body Choice }) (Resolved, error) {
	c.resolving.Lock()
	defer c.resolving.Unlock()
	defer c.sampler.reads.Forget("")
	letters, _, err := c.chooseLetters(ctx, in.Body)
	if err != nil {
		return Resolved{}, err
	}
	plan, err := c.deadLetters.PlanReplay(ctx, letters, in.Body.Force)
	if errors.Is(err, operations.ErrNotFound) || errors.Is(err, deadletters.ErrErased) {
		return Resolved{}, huma.Error409Conflict(err.Error())
	} else if err != nil {
		return Resolved{}, err
	}
	defer plan.Close()
	resolved := Resolved{Count: plan.Count, Stale: plan.Stale}
	if !in.Body.DryRun {
		resolved.Count, err = c.deadLetters.Replay(ctx, plan.Letters, operations.Action{By: operator(ctx).Name, Force: in.Body.Force})
	}
	return resolved, err
}

func (c *Console) discardLetters(ctx context.Context, in *struct{ Body Choice }) (Resolved, error) {
	c.resolving.Lock()
	defer c.resolving.Unlock()
	defer c.sampler.reads.Forget("")
	letters, count, err := c.chooseLetters(ctx, in.Body)
	if err == nil && !in.Body.DryRun {
		count, err = c.deadLetters.Discard(ctx, letters, operations.Action{By: operator(ctx).Name})
	}
	return Resolved{Count: count}, err
}

// chooseLetters lists and counts the letters that an action is for.
func (c *Console) chooseLetters(ctx context.Context, choice Choice) (deadletters.Listing, int, error) {
	if len(choice.IDs) == 0 && choice.Through.IsZero() {
		return nil, 0, huma.Error422UnprocessableEntity("give ids, or as through the time of the latest dead letter that you mean")
	}
	query := LetterQuery{Status: choice.Status, Processor: choice.Processor, Source: choice.Source, Tenant: choice.Tenant, Error: choice.Error, Group: choice.Group}
	letters, err := c.queryLetters(ctx, query, choice.IDs...)
	if err != nil {
		return nil, 0, err
	}
	letters = letters.Where(func(l *deadletters.Letter) bool { return choice.Through.IsZero() || !l.At.After(choice.Through) })
	count, err := letters.Count()
	// A letter appears at its partition's checkpoint, which can be after a later one was shown.
	if err == nil && choice.Count > 0 && count > choice.Count {
		err = huma.Error409Conflict(fmt.Sprintf("%d dead letters match now, not %d, so nothing was done: look at them, and try again", count, choice.Count))
	}
	return letters, count, err
}
