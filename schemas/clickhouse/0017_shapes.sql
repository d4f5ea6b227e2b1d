-- Each shard of the sink keeps its own evidence, and reads it back when it starts. The views join the shards.

CREATE TABLE IF NOT EXISTS shape_state {{.OnCluster}} (
    shard UInt32 COMMENT 'Of the sink',
    saved_at DateTime64(6, 'UTC') COMMENT 'The latest row counts',
    source LowCardinality(String) COMMENT 'The first name that the source had',
    event_type LowCardinality(String) COMMENT 'As the provider names it',
    field String COMMENT 'Empty in the row of an API version',
    json_type LowCardinality(String) COMMENT 'Empty in the row that watches whether the field is there. Or the API version',
    first_seen DateTime64(3, 'UTC') COMMENT 'Among the events that were read',
    last_seen DateTime64(3, 'UTC') COMMENT 'Among the events that were read',
    tenant String COMMENT 'Of the first event',
    event_id String COMMENT 'Of the first event',
    is_map Bool COMMENT 'Its keys have turned out to be data',
    batch UInt64 COMMENT 'Names the last batch that is counted here',
    hits UInt32 COMMENT 'Events with it. Halved now and then',
    misses UInt32 COMMENT 'Events without it. Halved with hits',
    streak UInt32 COMMENT 'The latest hits in a row',
    run UInt32 COMMENT 'The latest misses in a row',
    tenants UInt64 COMMENT 'A Bloom filter of the tenants that have had it',
    suspect Bool COMMENT 'It was usual, and has been missed lately',
    miss_at DateTime64(3, 'UTC') COMMENT 'Of the first such miss',
    miss_tenant String COMMENT 'Of the first such miss',
    miss_event_id String COMMENT 'Of the first such miss',
    reported Bool COMMENT 'A change is confirmed, and lasts',
    reported_at DateTime64(3, 'UTC') COMMENT 'When it was confirmed',
    became LowCardinality(String) COMMENT 'The type that the field has had since'
) ENGINE = {{.Replicated}}ReplacingMergeTree(saved_at)
ORDER BY (source, event_type, field, json_type, shard)
{{if not .Replicas}}SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1{{end}}
COMMENT 'What the sink knows of the shapes of payloads. Query shapes';

CREATE TABLE IF NOT EXISTS shape_change_versions {{.OnCluster}} (
    shard UInt32 COMMENT 'Of the sink',
    saved_at DateTime64(6, 'UTC') COMMENT 'The latest row counts',
    source LowCardinality(String) COMMENT 'The first name that the source had',
    event_type LowCardinality(String) COMMENT 'As the provider names it',
    kind LowCardinality(String) COMMENT 'field_gone, type_changed or version_changed',
    field String COMMENT 'Empty for a change of version',
    was LowCardinality(String) COMMENT 'The old JSON type or API version',
    became LowCardinality(String) COMMENT 'The new JSON type or API version',
    first_at DateTime64(3, 'UTC') COMMENT 'When the first changed event was received',
    tenant String COMMENT 'Of that event',
    event_id String COMMENT 'Of that event',
    confirmed_at DateTime64(3, 'UTC') COMMENT 'When the event that confirmed the change was received',
    ended_at Nullable(DateTime64(3, 'UTC')) COMMENT 'When the old shape was back'
) ENGINE = {{.Replicated}}ReplacingMergeTree(saved_at)
ORDER BY (source, event_type, kind, field, was, first_at, shard)
{{if not .Replicas}}SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1{{end}}
COMMENT 'The changes of shape that each shard of the sink has seen in each type. Query shape_changes';

CREATE VIEW IF NOT EXISTS shapes {{.OnCluster}} AS
SELECT source, event_type, field, json_type, min(s.first_seen) AS first_seen, max(s.last_seen) AS last_seen,
    argMin((s.tenant, s.event_id), (s.first_seen, s.saved_at)).1 AS tenant, argMin((s.tenant, s.event_id), (s.first_seen, s.saved_at)).2 AS event_id
FROM shape_state AS s FINAL WHERE field != '' AND json_type != '' GROUP BY source, event_type, field, json_type
COMMENT 'One row per source, event type, field and JSON type that has been seen';

-- A change that lasts is one row, whichever types and shards have seen it. Those that ended are joined by day.
-- A new API version is confirmed once, however long it takes to reach every type and tenant.
CREATE VIEW IF NOT EXISTS shape_changes {{.OnCluster}} AS
SELECT source, kind, field, was, became, arraySort(groupUniqArray(toString(event_type))) AS event_types, min(c.first_at) AS first_at,
    argMin((c.tenant, c.event_id), c.first_at).1 AS tenant, argMin((c.tenant, c.event_id), c.first_at).2 AS event_id,
    if(kind = 'version_changed', min(c.confirmed_at), max(c.confirmed_at)) AS confirmed_at, max(c.ended_at) AS ended_at
FROM shape_change_versions AS c FINAL GROUP BY source, kind, field, was, became, toDate(c.ended_at)
COMMENT 'One row per change in the shape of the payloads of a source';
