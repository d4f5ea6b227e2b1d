package analytics

import (
	"context"
	"time"
)

// Clock is ClickHouse's time.
func (h History) Clock(ctx context.Context) (now time.Time, err error) {
	err = h.Conn.QueryRow(ctx, "SELECT now64(3)").Scan(&now)
	return now, err
}

// Refusals counts the requests to one source that were turned away for one reason.
type Refusals struct {
	Source string    `ch:"source"`
	Reason string    `ch:"why"`
	Count  uint64    `ch:"refused"`
	Last   time.Time `ch:"last"`
	// Requests counts all requests to the source, and LastStored is when one was last answered with 200.
	Requests   uint64    `ch:"requests"`
	LastStored time.Time `ch:"last_stored"`
}

// Refusals lists the reasons since a time, the commonest first. A sender that left has the reason hung_up.
func (h History) Refusals(ctx context.Context, since time.Time) ([]Refusals, error) {
	return selectAll[Refusals](ctx, h, sql(`SELECT * FROM (
		SELECT source, multiIf(outcome IN ('rejected', 'unavailable'), reason, hung_up, 'hung_up', '') AS why,
			sum(count) AS refused, max(received_at) AS last, sum(refused) OVER (PARTITION BY source) AS requests,
			maxIf(last, why = '') OVER (PARTITION BY source) AS last_stored
		FROM deliveries WHERE received_at >= `+instant(since)+` GROUP BY source, why
	) WHERE why != '' ORDER BY refused DESC, source, why`))
}

// Hour is the 95th percentile of one hour's answers of a source, or calls of a processor.
type Hour struct {
	// Kind is source or processor.
	Kind string    `ch:"kind"`
	Name string    `ch:"name"`
	At   time.Time `ch:"hour"`
	P95  float64   `ch:"p95"`
}

// Hours lists, by kind, name and time, the hours that had at least so many answers or calls.
func (h History) Hours(ctx context.Context, since time.Time, least int) ([]Hour, error) {
	period := spans(wholeHours, since.Truncate(time.Hour), time.Now())
	return selectAll[Hour](ctx, h, sql(`SELECT * FROM (
		SELECT 'source' AS kind, source AS name, toStartOfHour(minute) AS hour, quantileBFloat16Merge(0.95)(answer_ms) AS p95 FROM deliveries_rollup`),
		where(period), sql(`GROUP BY name, hour HAVING sum(deliveries) - sum(rejected) >= ? UNION ALL
		SELECT 'processor' AS kind, processor AS name, toStartOfHour(minute) AS hour, quantileBFloat16Merge(0.95)(handler_ms) AS p95 FROM attempts_rollup`, least),
		where(period), sql("GROUP BY name, hour HAVING sum(calls) >= ?) WHERE isFinite(p95) ORDER BY kind DESC, name, hour", least))
}

// Call is when one call of a handler ended, and how long it took.
type Call struct {
	End       time.Time `ch:"at"`
	LatencyMS float32   `ch:"latency_ms"`
}

// Calls lists a processor's latest calls that were answered or timed out.
func (h History) Calls(ctx context.Context, processor string, since time.Time, limit int) ([]Call, error) {
	return selectAll[Call](ctx, h, sql(`SELECT at, latency_ms FROM attempts WHERE at >= `+instant(since)+` AND processor = ?
		AND (outcome = 'succeeded' OR error_class = 'timeout') ORDER BY at DESC LIMIT ?`, processor, limit))
}
