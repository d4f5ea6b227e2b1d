CREATE TABLE IF NOT EXISTS deliveries_rollup {{.OnCluster}} (
    minute DateTime('UTC') COMMENT 'Of received_at',
    source LowCardinality(String) COMMENT 'Empty for requests to unknown paths',
    event_type LowCardinality(String) COMMENT 'Of the first event. Empty for a refused request',
    deliveries SimpleAggregateFunction(sum, UInt64) COMMENT 'All requests',
    accepted SimpleAggregateFunction(sum, UInt64) COMMENT 'Stored',
    duplicates SimpleAggregateFunction(sum, UInt64) COMMENT 'Known to the ingress as stored already',
    handshakes SimpleAggregateFunction(sum, UInt64) COMMENT 'Checks of the endpoint by the provider',
    rejected SimpleAggregateFunction(sum, UInt64) COMMENT 'Answered with a 4xx',
    unavailable SimpleAggregateFunction(sum, UInt64) COMMENT 'Answered with a 5xx',
    hung_up SimpleAggregateFunction(sum, UInt64) COMMENT 'The sender left before the answer',
    failed SimpleAggregateFunction(sum, UInt64) COMMENT 'Rejected, unavailable or hung up',
    answer_ms AggregateFunction(quantileBFloat16, Float32) COMMENT 'Answer times, less those of rejected and counted requests'
) ENGINE = {{.Replicated}}AggregatingMergeTree
PARTITION BY toYYYYMM(minute) ORDER BY (minute, source, event_type)
SETTINGS {{.Deduplicated}}, index_granularity = 1024
COMMENT 'Partial sums of deliveries. Query deliveries_per_minute or source_summary';

CREATE MATERIALIZED VIEW IF NOT EXISTS deliveries_to_rollup {{.OnCluster}} TO deliveries_rollup AS
SELECT toStartOfMinute(received_at) AS minute, source, event_type,
    sum(count) AS deliveries,
    sumIf(count, outcome = 'accepted') AS accepted,
    sumIf(count, outcome = 'duplicate') AS duplicates,
    sumIf(count, outcome = 'handshake') AS handshakes,
    sumIf(count, outcome = 'rejected') AS rejected,
    sumIf(count, outcome = 'unavailable') AS unavailable,
    sumIf(count, d.hung_up) AS hung_up,
    sumIf(count, d.hung_up OR outcome IN ('rejected', 'unavailable')) AS failed,
    quantileBFloat16StateIf(latency_ms, count = 1 AND outcome != 'rejected') AS answer_ms
FROM deliveries AS d GROUP BY minute, source, event_type;

CREATE TABLE IF NOT EXISTS events_rollup {{.OnCluster}} (
    minute DateTime('UTC') COMMENT 'Of received_at',
    source LowCardinality(String) COMMENT 'As in events',
    event_type LowCardinality(String) COMMENT 'As in events',
    copies SimpleAggregateFunction(sum, UInt64) COMMENT 'All copies written to the topic',
    webhooks SimpleAggregateFunction(sum, UInt64) COMMENT 'Sent by the provider',
    reconciled SimpleAggregateFunction(sum, UInt64) COMMENT 'Found by the reconciler',
    replays SimpleAggregateFunction(sum, UInt64) COMMENT 'Replayed by an operator',
    payload_bytes SimpleAggregateFunction(sum, UInt64) COMMENT 'As received'
) ENGINE = {{.Replicated}}AggregatingMergeTree
PARTITION BY toYYYYMM(minute) ORDER BY (minute, source, event_type)
SETTINGS {{.Deduplicated}}
COMMENT 'Partial sums of events. Query events_per_minute';

CREATE MATERIALIZED VIEW IF NOT EXISTS events_to_rollup {{.OnCluster}} TO events_rollup AS
SELECT toStartOfMinute(received_at) AS minute, source, event_type,
    count() AS copies,
    countIf(origin = 'webhook') AS webhooks,
    countIf(origin = 'reconciled') AS reconciled,
    countIf(origin = 'replay') AS replays,
    sum(e.payload_bytes) AS payload_bytes
FROM events AS e GROUP BY minute, source, event_type;

CREATE TABLE IF NOT EXISTS attempts_rollup {{.OnCluster}} (
    minute DateTime('UTC') COMMENT 'Of the decision',
    processor LowCardinality(String) COMMENT 'As in attempts',
    source LowCardinality(String) COMMENT 'As in attempts',
    event_type LowCardinality(String) COMMENT 'As in attempts',
    calls SimpleAggregateFunction(sum, UInt64) COMMENT 'Attempts that succeeded, failed, were deferred or died',
    failed_calls SimpleAggregateFunction(sum, UInt64) COMMENT 'Attempts that failed, were deferred or died',
    deferred SimpleAggregateFunction(sum, UInt64) COMMENT 'Failed calls that spent no attempt',
    succeeded SimpleAggregateFunction(sum, UInt64) COMMENT 'Events that succeeded',
    succeeded_at_once SimpleAggregateFunction(sum, UInt64) COMMENT 'Events that succeeded at their first attempt',
    dead SimpleAggregateFunction(sum, UInt64) COMMENT 'Events that became dead letters',
    duplicates SimpleAggregateFunction(sum, UInt64) COMMENT 'Copies skipped as duplicates',
    stale_skipped SimpleAggregateFunction(sum, UInt64) COMMENT 'Events skipped as stale',
    stale_delivered SimpleAggregateFunction(sum, UInt64) COMMENT 'Stale events that went to the handler, counted at their end',
    recovered SimpleAggregateFunction(sum, UInt64) COMMENT 'Events that succeeded thanks to the reconciler',
    failing_events AggregateFunction(uniqCombined64, UInt64) COMMENT 'The different events that had a failed call',
    handler_ms AggregateFunction(quantileBFloat16, Float32) COMMENT 'The times of calls',
    end_to_end_ms AggregateFunction(quantileBFloat16, Float32) COMMENT 'From arrival to success'
) ENGINE = {{.Replicated}}AggregatingMergeTree
PARTITION BY toYYYYMM(minute) ORDER BY (minute, processor, source, event_type)
SETTINGS {{.Deduplicated}}, index_granularity = 1024
COMMENT 'Partial sums of attempts. Query attempts_per_minute or processor_summary';

CREATE MATERIALIZED VIEW IF NOT EXISTS attempts_to_rollup {{.OnCluster}} TO attempts_rollup AS
WITH outcome IN ('failed', 'deferred', 'dead') AS is_failure, is_failure OR outcome = 'succeeded' AS is_call
SELECT toStartOfMinute(at) AS minute, processor, source, event_type,
    countIf(is_call) AS calls,
    countIf(is_failure) AS failed_calls,
    countIf(outcome = 'deferred') AS deferred,
    countIf(outcome = 'succeeded') AS succeeded,
    countIf(outcome = 'succeeded' AND attempt <= 1) AS succeeded_at_once,
    countIf(outcome = 'dead') AS dead,
    countIf(outcome = 'duplicate') AS duplicates,
    countIf(outcome = 'stale') AS stale_skipped,
    countIf(stale AND outcome IN ('succeeded', 'dead')) AS stale_delivered,
    countIf(origin = 'reconciled' AND outcome = 'succeeded') AS recovered,
    uniqCombined64StateIf(cityHash64(source, tenant, event_id), is_failure) AS failing_events,
    quantileBFloat16StateIf(latency_ms, is_call) AS handler_ms,
    quantileBFloat16StateIf(toFloat32(greatest(dateDiff('millisecond', received_at, at), 0)), outcome = 'succeeded') AS end_to_end_ms
FROM attempts GROUP BY minute, processor, source, event_type;
