package console

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hookline/hookline/internal/terminal"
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
	Error     string `query:"error" doc:"Text to find in the error, or in the start of the handler's answer"`
	Group     string `query:"group" doc:"The key of one group"`
}

// Group is the letters of one processor whose errors differ at most in numbers and IDs.
type Group struct {
	Key       string               `json:"key"`
	Processor string               `json:"processor"`
	Count     int                  `json:"count"`
	First     time.Time            `json:"first"`
	Last      time.Time            `json:"last"`
	Types     []string             `json:"types" doc:"The first five, by name"`
	Letters   []deadletters.Letter `json:"letters" doc:"The latest, newest first"`
}

// Groups is the dead letters, the largest group first.
type Groups struct {
	Count      int       `json:"count" doc:"Letters in all groups"`
	Last       time.Time `json:"last,omitzero" doc:"The latest death in all groups"`
	Groups     []Group   `json:"groups"`
	MoreGroups int       `json:"more_groups" doc:"How many groups beyond the hundredth are left out"`
}

// Choice names open dead letters: by ID, or by a filter with the time of the latest that was seen.
type Choice struct {
	IDs       []string  `json:"ids,omitempty"`
	Processor string    `json:"processor,omitempty"`
	Source    string    `json:"source,omitempty"`
	Tenant    string    `json:"tenant,omitempty"`
	Error     string    `json:"error,omitempty"`
	Group     string    `json:"group,omitempty"`
	Through   time.Time `json:"through,omitzero" doc:"Needed without ids. Letters that died later are left alone, so a repeated request does nothing more"`
	Count     int       `json:"count,omitempty" minimum:"0" doc:"How many were seen. If more match, nothing is done"`
	Force     bool      `json:"force,omitempty" doc:"For a replay: hand over even an event that is stale"`
}

func (c *Console) routeLetters() {
	route(c, view, get("/api/dead-letters", "listDeadLetters", "Dead letters grouped by error, from Kafka alone"), func(ctx context.Context, in *struct {
		LetterQuery
		Limit int `query:"limit" minimum:"0" maximum:"1000" default:"5" doc:"Letters to list in each group"`
	}) (Groups, error) {
		letters, err := c.queryLetters(ctx, in.LetterQuery)
		if err != nil {
			return Groups{}, err
		}
		return grouped(letters, in.Limit)
	})
	route(c, operate, post("/api/dead-letters/replay", "replayDeadLetters", "Send dead letters to their processors again, with the same idempotency keys"),
		func(ctx context.Context, in *struct{ Body Choice }) (Done, error) {
			return c.resolve(ctx, in.Body, func(ctx context.Context, letters deadletters.Listing, action operations.Action) (int, error) {
				if err := c.deadLetters.CheckReplay(letters, action.Force); err != nil {
					return 0, huma.Error409Conflict(err.Error())
				}
				return c.deadLetters.Replay(ctx, letters, action)
			})
		})
	route(c, operate, post("/api/dead-letters/discard", "discardDeadLetters", "Mark dead letters discarded"),
		func(ctx context.Context, in *struct{ Body Choice }) (Done, error) {
			return c.resolve(ctx, in.Body, c.deadLetters.Discard)
		})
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
		IDs:         ids, Processor: q.Processor, Status: schemas.DeadLetterStatus(q.Status),
	})
	// The text is looked for after redaction, or a search could spell out what was hidden.
	text := strings.ToLower(q.Error)
	return letters.Where(func(l *deadletters.Letter) bool {
		return (text == "" || strings.Contains(strings.ToLower(l.Error+"\n"+l.Response), text)) && (q.Group == "" || groupKey(l) == q.Group)
	}), err
}

func (c *Console) resolve(ctx context.Context, choice Choice, act func(context.Context, deadletters.Listing, operations.Action) (int, error)) (Done, error) {
	if len(choice.IDs) == 0 && choice.Through.IsZero() {
		return Done{}, huma.Error422UnprocessableEntity("give ids, or as through the time of the latest dead letter that you mean")
	}
	c.resolving.Lock()
	defer c.resolving.Unlock()
	defer c.sampler.reads.Forget("")
	letters, err := c.queryLetters(ctx, LetterQuery{Processor: choice.Processor, Source: choice.Source, Tenant: choice.Tenant, Error: choice.Error, Group: choice.Group}, choice.IDs...)
	if err != nil {
		return Done{}, err
	}
	letters = letters.Where(func(l *deadletters.Letter) bool { return choice.Through.IsZero() || !l.At.After(choice.Through) })
	// A letter appears at its partition's checkpoint, which can be after a later one was shown.
	if count, err := letters.Count(); err != nil {
		return Done{}, err
	} else if choice.Count > 0 && count > choice.Count {
		return Done{}, huma.Error409Conflict(fmt.Sprintf("%d dead letters match now, not %d, so nothing was done: look at them, and try again", count, choice.Count))
	}
	done, err := act(ctx, letters, operations.Action{By: operator(ctx).Name, Force: choice.Force})
	return Done{done}, err
}

// varying is a word with a digit in it, or an ID with a prefix such as cus_. The status of an HTTP answer is not one.
var varying = regexp.MustCompile(`HTTP \d{3}\b|[\w-]*\d[\w-]*|\b[a-z]+_[a-z]*[A-Z]\w*`)

func groupKey(l *deadletters.Letter) string {
	const telling = 200 // after this, a stack trace or a page of HTML only differs by chance
	text := varying.ReplaceAllStringFunc(l.Error+"\n"+l.Response, func(word string) string {
		if strings.HasPrefix(word, "HTTP ") {
			return word
		}
		return "#"
	})
	return schemas.HashOf(l.Processor, string(l.ErrorClass), terminal.Clip(text, telling)).String()
}

func grouped(letters deadletters.Listing, listed int) (Groups, error) {
	const mostGroups, maxTypes = 100, 5
	all, byKey := Groups{Groups: []Group{}}, map[string]*Group{}
	err := letters.Each(func(l *deadletters.Letter) {
		key := groupKey(l)
		group := byKey[key]
		if group == nil {
			group = &Group{Key: key, Processor: l.Processor, First: l.At}
			byKey[key] = group
		}
		all.Count, all.Last, group.Count, group.Last = all.Count+1, l.At, group.Count+1, l.At
		group.Letters = append(group.Letters, *l)
		if len(group.Letters) > listed {
			group.Letters = group.Letters[1:]
		}
		if at, found := slices.BinarySearch(group.Types, l.EventType); !found && at < maxTypes {
			group.Types = slices.Insert(group.Types[:min(len(group.Types), maxTypes-1)], at, l.EventType)
		}
	})
	groups := slices.SortedFunc(maps.Values(byKey), func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), b.Last.Compare(a.Last), cmp.Compare(a.Key, b.Key))
	})
	for _, group := range groups[:min(len(groups), mostGroups)] {
		slices.Reverse(group.Letters)
		all.Groups = append(all.Groups, *group)
	}
	all.MoreGroups = len(groups) - len(all.Groups)
	return all, err
}
