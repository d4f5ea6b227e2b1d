package analytics

import (
	"context"
	"maps"
	"slices"
	"time"
)

// Label is the outcome in words. It tells a stale event that was delivered from one that was up to date.
func (v Verdict) Label() string {
	if v.Stale && v.Outcome != "stale" {
		return v.Outcome + " (stale)"
	}
	return v.Outcome
}

// copyKey names a stored copy. One request can hold an ID twice, for two tenants.
type copyKey struct {
	DeliveryID string `ch:"delivery_id"`
	Tenant     string `ch:"tenant"`
	EventID    string `ch:"event_id"`
}

// addVerdicts gives each stored copy the latest decision of each processor. Other rows have their verdict already.
func (h History) addVerdicts(ctx context.Context, found []Found) error {
	stored, ids, longest := map[copyKey][]*Found{}, map[string]bool{}, 0
	for i := range found {
		f := &found[i]
		if len(f.Verdicts) == 0 {
			key := copyKey{f.DeliveryID, f.Tenant, f.EventID}
			stored[key] = append(stored[key], f)
			ids[f.EventID] = true
			longest = max(longest, len(f.EventID))
		}
	}
	if len(stored) == 0 {
		return nil
	}
	type row struct {
		copyKey
		Verdict
	}
	// A processor's clock may be behind the ingress's.
	since := found[len(found)-1].At.Add(-time.Hour)
	// In chunks, since ClickHouse takes 256 KiB of SQL, and quoting can double an ID.
	for chunk := range slices.Chunk(slices.Collect(maps.Keys(ids)), max(240<<10/(2*longest+4), 1)) {
		rows, err := selectAll[row](ctx, h, sql(`SELECT delivery_id, tenant, event_id, processor AS by, outcome AS verdict, error AS detail, stale
			FROM attempts WHERE event_id IN ? AND at >= `+instant(since)+`
			ORDER BY processor, outcome NOT IN ('failed', 'deferred') DESC, at DESC LIMIT 1 BY delivery_id, tenant, event_id, processor`, chunk))
		if err != nil {
			return err
		}
		for _, r := range rows {
			for _, f := range stored[r.copyKey] {
				f.Verdicts = append(f.Verdicts, r.Verdict)
			}
		}
	}
	return nil
}
