-- The per-minute views hold only counts, which sum() adds up rightly. Rates and percentiles cannot be
-- averaged, so they are in the summaries, which work them out over the whole period that is asked for.

CREATE VIEW IF NOT EXISTS deliveries_per_minute {{.OnCluster}} AS
SELECT minute, source, event_type,
    sum(r.deliveries) AS deliveries, sum(r.accepted) AS accepted, sum(r.duplicates) AS duplicates,
    sum(r.handshakes) AS handshakes, sum(r.rejected) AS rejected, sum(r.unavailable) AS unavailable,
    sum(r.hung_up) AS hung_up, sum(r.failed) AS failed
FROM deliveries_rollup AS r WHERE source != '' GROUP BY minute, source, event_type
COMMENT 'Counts of requests to configured sources, one row per minute, source and type';

CREATE VIEW IF NOT EXISTS events_per_minute {{.OnCluster}} AS
SELECT minute, source, event_type,
    sum(r.copies) AS copies, sum(r.webhooks) AS webhooks, sum(r.reconciled) AS reconciled,
    sum(r.replays) AS replays, sum(r.payload_bytes) AS payload_bytes
FROM events_rollup AS r GROUP BY minute, source, event_type
COMMENT 'Counts of stored copies, one row per minute, source and type';

CREATE VIEW IF NOT EXISTS attempts_per_minute {{.OnCluster}} AS
SELECT minute, processor, source, event_type,
    sum(r.calls) AS calls, sum(r.failed_calls) AS failed_calls, sum(r.deferred) AS deferred,
    sum(r.succeeded) AS succeeded, sum(r.dead) AS dead, sum(r.duplicates) AS duplicates,
    sum(r.stale_skipped) AS stale_skipped, sum(r.stale_delivered) AS stale_delivered, sum(r.recovered) AS recovered
FROM attempts_rollup AS r GROUP BY minute, processor, source, event_type
COMMENT 'Counts of decisions, one row per minute, processor, source and type';

CREATE VIEW IF NOT EXISTS source_summary {{.OnCluster}} AS {{template "deliveries by" "source"}}
COMMENT 'Rates and percentiles of requests from since to until, one row per source';

CREATE VIEW IF NOT EXISTS source_type_summary {{.OnCluster}} AS {{template "deliveries by" "source, event_type"}}
COMMENT 'Rates and percentiles of requests from since to until, one row per source and type';

CREATE VIEW IF NOT EXISTS processor_summary {{.OnCluster}} AS {{template "attempts by" "processor"}}
COMMENT 'Rates and percentiles of decisions from since to until, one row per processor';

CREATE VIEW IF NOT EXISTS processor_source_summary {{.OnCluster}} AS {{template "attempts by" "processor, source"}}
COMMENT 'Rates and percentiles of decisions from since to until, one row per processor and source';

CREATE VIEW IF NOT EXISTS processor_type_summary {{.OnCluster}} AS {{template "attempts by" "processor, source, event_type"}}
COMMENT 'Rates and percentiles of decisions from since to until, one row per processor, source and type';
