ALTER TABLE deliveries {{.OnCluster}}
    ADD COLUMN IF NOT EXISTS batch_event_ids Array(String) COMMENT 'Each event of a request that held several. Query event_deliveries',
    ADD COLUMN IF NOT EXISTS batch_tenants Array(String) COMMENT 'Their tenants',
    ADD COLUMN IF NOT EXISTS batch_event_types Array(String) COMMENT 'Their types',
    ADD COLUMN IF NOT EXISTS batch_duplicates Array(Bool) COMMENT 'Which of them the ingress knew as stored already';

CREATE TABLE IF NOT EXISTS batch_deliveries {{.OnCluster}} (
    delivery_id String COMMENT 'As in deliveries' CODEC(ZSTD(1)),
    received_at DateTime64(3, 'UTC') COMMENT 'As in deliveries' CODEC(Delta, ZSTD(1)),
    source LowCardinality(String) COMMENT 'As in deliveries',
    tenant String COMMENT 'Of this event',
    event_id String COMMENT 'Of this event',
    event_type LowCardinality(String) COMMENT 'Of this event',
    outcome LowCardinality(String) COMMENT 'As in deliveries, but duplicate for an event that came again beside new ones',
    reason LowCardinality(String) COMMENT 'As in deliveries',
    status UInt16 COMMENT 'As in deliveries',
    latency_ms Float32 COMMENT 'As in deliveries',
    hung_up Bool COMMENT 'As in deliveries',
    remote String COMMENT 'As in deliveries',
    PROJECTION event_ids INDEX event_id TYPE basic WITH SETTINGS (index_granularity = 1024)
) ENGINE = {{.Replicated}}MergeTree
PARTITION BY toDate(received_at) ORDER BY received_at
SETTINGS {{.Deduplicated}}, ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1
{{- if not .Replicas}}, fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1{{end}}
COMMENT 'One row per event of a request that held several. Query event_deliveries';

CREATE MATERIALIZED VIEW IF NOT EXISTS deliveries_to_batch_deliveries {{.OnCluster}} TO batch_deliveries AS
SELECT delivery_id, received_at, source, item_tenant AS tenant, item_id AS event_id, item_type AS event_type,
    if(item_duplicate AND d.outcome = 'accepted', 'duplicate', d.outcome) AS outcome, reason, status, latency_ms, hung_up, remote
FROM deliveries AS d
ARRAY JOIN batch_event_ids AS item_id, batch_tenants AS item_tenant, batch_event_types AS item_type, batch_duplicates AS item_duplicate;

-- Without the last alias, ClickHouse 26.3 takes the word COMMENT for one.

CREATE VIEW IF NOT EXISTS event_deliveries {{.OnCluster}} AS
SELECT delivery_id, received_at, source, tenant, event_id, event_type, outcome, reason, status, latency_ms, hung_up, remote
FROM deliveries WHERE event_id != '' AND empty(batch_event_ids)
UNION ALL
SELECT delivery_id, received_at, source, tenant, event_id, event_type, outcome, reason, status, latency_ms, hung_up, remote
FROM batch_deliveries AS b
COMMENT 'One row each time that a provider delivered an event, alone or in a batch';
