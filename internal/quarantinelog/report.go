package quarantinelog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/internal/kafka"
	"github.com/hookline/hookline/schemas"
)

// Quarantined is what waits for one source, or for one of its tenants.
type Quarantined struct {
	Source   string    `json:"source"`
	Tenant   string    `json:"tenant,omitempty"`
	Requests int       `json:"requests"`
	Bytes    int64     `json:"bytes"`
	Oldest   time.Time `json:"oldest,omitzero"`
	Newest   time.Time `json:"newest,omitzero"`
	NotKept  int64     `json:"not_kept" doc:"Requests of the last three days that could not be kept. They are counted for the whole source"`
	Removed  bool      `json:"removed,omitempty" doc:"The config has no such source"`
}

// Report is what waits, with the most requests first.
type Report struct {
	Groups []Quarantined
	// next is where the topic ended when the report was made.
	next int64
}

// Report catches up with the topic, and sums up what waits under the sources' current names. If filter has a
// source or a tenant, only that one is reported.
func (x *Index) Report(ctx context.Context, names schemas.SourceNames, filter Owner) (Report, error) {
	if err := x.CatchUp(ctx); err != nil {
		return Report{}, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	groups := map[Owner]Quarantined{}
	for _, requests := range x.waiting {
		for _, request := range requests {
			group := groups[request.Owner]
			group.add(Quarantined{Requests: 1, Bytes: request.Bytes, Oldest: request.ReceivedAt, Newest: request.ReceivedAt})
			groups[request.Owner] = group
		}
	}
	for source, notes := range x.notKept {
		for _, note := range notes {
			group := groups[Owner{Source: source}]
			group.NotKept += note.Count
			groups[Owner{Source: source}] = group
		}
	}
	report := Report{Groups: []Quarantined{}, next: x.next}
	for owner, group := range groups {
		group.Source, group.Tenant, group.Removed = names.Current(owner.Source), owner.Tenant, !names.Has(owner.Source)
		if (filter.Source == "" || names.Current(filter.Source) == group.Source) && (filter.Tenant == "" || filter.Tenant == owner.Tenant) {
			report.Groups = append(report.Groups, group)
		}
	}
	slices.SortFunc(report.Groups, mostFirst)
	return report, nil
}

func mostFirst(a, b Quarantined) int {
	return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Tenant, b.Tenant))
}

func (q *Quarantined) add(other Quarantined) {
	if other.Requests > 0 && (q.Requests == 0 || other.Oldest.Before(q.Oldest)) {
		q.Oldest = other.Oldest
	}
	if other.Newest.After(q.Newest) {
		q.Newest = other.Newest
	}
	q.Requests += other.Requests
	q.Bytes += other.Bytes
	q.NotKept += other.NotKept
}

// Total sums up all groups.
func (r Report) Total() (total Quarantined) {
	for _, group := range r.Groups {
		total.add(group)
	}
	return total
}

// BySource sums up each source's groups. A sum's Tenant is the one with the most requests.
func (r Report) BySource() []Quarantined {
	sums := map[string]Quarantined{}
	for _, group := range r.Groups {
		sum, started := sums[group.Source]
		if started {
			sum.add(group)
		} else {
			sum = group
		}
		sums[group.Source] = sum
	}
	return slices.SortedFunc(maps.Values(sums), mostFirst)
}

// Describe says what waits, for one of [Report.BySource].
func (q *Quarantined) Describe() string {
	text := fmt.Sprintf("source %s has %s in quarantine", q.Source, english.Plural(q.Requests, "refused request", ""))
	if q.Tenant != "" {
		text += ", with the most for tenant " + q.Tenant
	}
	if q.NotKept > 0 {
		text += fmt.Sprintf(", and could not keep %d more", q.NotKept)
	}
	return text
}

// Advice says what to do at a terminal, for one of [Report.BySource].
func (q *Quarantined) Advice() string {
	discard := "`hookline quarantine discard --source " + q.Source + "`"
	if q.Requests == 0 {
		return "have the provider send again what was not kept, and clear the count with " + discard
	}
	return q.Fix() + ". If your provider did not send them, run " + discard
}

// Fix says how to release the requests that wait, and by when.
func (q *Quarantined) Fix() string {
	fix := "add it to sources." + q.Source + ".secrets"
	switch {
	case q.Removed:
		fix = "put the source back in the config, or name it in a renamed_from,"
	case q.Tenant != "":
		fix = "add it to the tenant, on the console's Sources page or with `hookline tenants put`,"
	}
	return fmt.Sprintf("the right secret will release them: %s before %s, when the oldest expires",
		fix, q.Oldest.Add(schemas.QuarantineAge).UTC().Format("2006-01-02 15:04 UTC"))
}

// Discard ends the wait of the requests in a report, and of none that came later. tenant is that of the report's filter.
func (r Report) Discard(ctx context.Context, cluster *kafka.Cluster, names schemas.SourceNames, tenant, by string) error {
	for _, sum := range r.BySource() {
		// A rename that is not deployed everywhere can leave requests under any of the names.
		for _, name := range names.All(sum.Source) {
			note := schemas.QuarantineNote{Kind: schemas.QuarantineDiscarded, By: by, Source: name, Tenant: tenant, Before: r.next}
			if err := Write(ctx, cluster, note); err != nil {
				return fmt.Errorf("discard the requests of source %s: %w", sum.Source, err)
			}
		}
		detail := english.Plural(sum.Requests, "quarantined request", "")
		if tenant != "" {
			detail += " of tenant " + tenant
		}
		cluster.Note(ctx, schemas.Change{Kind: schemas.ChangeDiscard, Source: sum.Source, Actor: by, Detail: detail})
	}
	return nil
}

// DiscardAll ends the wait of all that a deleted tenant or a forgotten source has in quarantine, so that none of it
// can go to a later one of the same name.
func DiscardAll(ctx context.Context, cluster *kafka.Cluster, owner Owner, by string) error {
	note := schemas.QuarantineNote{Kind: schemas.QuarantineDiscarded, By: by, Source: owner.Source, Tenant: owner.Tenant, Before: math.MaxInt64}
	if err := Write(ctx, cluster, note); err != nil {
		return fmt.Errorf("discard the quarantined requests: %w", err)
	}
	return nil
}
