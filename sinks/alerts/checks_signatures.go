package alerts

import (
	"context"
	"fmt"
	"time"
)

// refusedMinutes lists, for each source, the minutes that had a refusal and that no later minute
// with a stored request follows. Only the rows of those minutes need reading.
const refusedMinutes = `SELECT source, minute FROM deliveries_rollup JOIN (
		SELECT source, maxIf(minute, accepted + duplicates > 0) AS last_stored FROM deliveries_rollup WHERE minute >= $1 GROUP BY source) AS stored USING source
	WHERE minute >= $1 AND minute >= last_stored AND last_stored < $2 AND rejected > 0 AND source != ''`

// refusedSignatures counts each source's refusals of well-formed signatures since its last stored
// request. A scanner sends no signature, or a malformed one.
const refusedSignatures = `WITH suspect AS (` + refusedMinutes + `),
	requests AS (SELECT source, received_at, outcome, reason, count FROM deliveries
		WHERE toStartOfMinute(received_at) IN (SELECT minute FROM suspect) AND (source, toStartOfMinute(received_at)) IN (SELECT source, minute FROM suspect))
	SELECT source, sum(count) AS n, min(received_at) AS first, argMax(reason, received_at) AS latest FROM requests JOIN (
		SELECT source, maxIf(received_at, outcome IN ('accepted', 'duplicate')) AS last_stored FROM requests GROUP BY source) AS stored USING source
	WHERE received_at > last_stored AND outcome = 'rejected' AND reason IN ('bad_signature', 'old_timestamp', 'future_timestamp') GROUP BY source`

// signaturesRefused finds a wrong secret or clock on a source that is too quiet for a rate.
func signaturesRefused(ctx context.Context, in *checkInput) ([]finding, error) {
	var rows []struct {
		Source string    `ch:"source"`
		Count  uint64    `ch:"n"`
		First  time.Time `ch:"first"`
		Reason string    `ch:"latest"`
	}
	if err := in.db.Select(ctx, &rows, refusedSignatures, in.since(), in.now.Add(-in.Age)); err != nil {
		return nil, err
	}
	var found []finding
	for _, row := range rows {
		subject, lasted := Subject{Source: row.Source}, in.now.Sub(row.First)
		_, configured := in.deadlines[row.Source]
		if !configured || !in.firing(subject) && (lasted < in.Age || int(row.Count) < in.MinFailures) {
			continue
		}
		fix := "add the provider's current secret to sources." + row.Source + ".secrets, or to its tenant"
		if row.Reason != "bad_signature" {
			fix = "check the ingress's clock"
		}
		found = append(found, finding{Subject: subject, summary: fmt.Sprintf("source %s has refused every signed request for %s (%d in all, the last as %s): %s",
			row.Source, shortDuration(lasted), row.Count, row.Reason, fix)})
	}
	return found, nil
}
