package operations

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/schemas"
)

// namedEvents is how many events a change names. Each replayed event names its operator as well.
const namedEvents = 10

// Affected counts the events that an action has had an effect on, and names the first few.
type Affected struct {
	Count int

	ids []string
	// source and tenant are those of the first event. No other's are named, so that a link or an erasure knows whose each ID is.
	source, tenant string
}

// Add counts an event.
func (a *Affected) Add(source, tenant, id string) {
	a.Count++
	if a.Count == 1 {
		a.source, a.tenant = source, tenant
	}
	if len(a.ids) < namedEvents && a.source == source && a.tenant == tenant && !slices.Contains(a.ids, id) {
		a.ids = append(a.ids, id)
	}
}

// NoteAffected records an action on some events for the changes table, unless there were none. The noun says what they were.
func (inst *Installation) NoteAffected(ctx context.Context, kind schemas.ChangeKind, processor string, action Action, affected *Affected, noun string) {
	if affected.Count == 0 {
		return
	}
	detail := english.Plural(affected.Count, noun, "")
	if action.Force {
		detail += ", by force"
	}
	inst.Cluster.Note(ctx, schemas.Change{
		Kind: kind, Processor: processor, Actor: action.By, Detail: detail, Source: affected.source, Tenant: affected.tenant, EventIDs: affected.ids,
	})
}
