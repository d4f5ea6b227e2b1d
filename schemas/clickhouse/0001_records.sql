CREATE TABLE IF NOT EXISTS deliveries {{.OnCluster}} (
    delivery_id String COMMENT 'Names the request in events and attempts too' CODEC(ZSTD(1)),
    received_at DateTime64(3, 'UTC') COMMENT 'When the request arrived' CODEC(Delta, ZSTD(1)),
    source LowCardinality(String) COMMENT 'Empty for a request to an unknown path',
    outcome LowCardinality(String) COMMENT 'accepted, duplicate, handshake, rejected or unavailable',
    reason LowCardinality(String) COMMENT 'Why it was refused, or what was odd about an accepted one',
    status UInt16 COMMENT 'The HTTP status of the answer',
    latency_ms Float32 COMMENT 'From arrival to answer',
    count UInt64 COMMENT '1, or more for a flood that was only counted. Use sum(count), not count()',
    events UInt32 COMMENT 'How many events the request held',
    event_id String COMMENT 'Of the first event',
    event_type LowCardinality(String) COMMENT 'Of the first event',
    body_bytes UInt64 COMMENT 'The size of the body',
    hung_up Bool COMMENT 'The sender left before the answer, so it counts a failure whatever the status',
    remote String COMMENT 'The address of the sender',
    INDEX by_delivery delivery_id TYPE minmax,
    PROJECTION by_event INDEX event_id TYPE basic
) ENGINE = {{.Replicated}}MergeTree
PARTITION BY toDate(received_at) ORDER BY received_at
SETTINGS {{.Deduplicated}}, ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1
COMMENT 'One row per request from a provider';

CREATE TABLE IF NOT EXISTS events {{.OnCluster}} (
    delivery_id String COMMENT 'The request, reconcile or replay that brought this copy' CODEC(ZSTD(1)),
    received_at DateTime64(3, 'UTC') COMMENT 'When this copy arrived' CODEC(Delta, ZSTD(1)),
    source LowCardinality(String) COMMENT 'The configured provider endpoint',
    tenant String COMMENT 'The account or shop within the source, if it has several',
    event_id String COMMENT 'The ID that the provider gave, or a derived one. Copies share it',
    event_type LowCardinality(String) COMMENT 'As the provider names it',
    object_kind LowCardinality(String) COMMENT 'The kind of thing that the event is about',
    object_id String COMMENT 'The thing that the event is about',
    version Nullable(Int64) COMMENT 'Orders the events of an object: an integer, a rank, or Unix nanoseconds',
    origin LowCardinality(String) COMMENT 'webhook, reconciled or replay',
    replay_for LowCardinality(String) COMMENT 'The processor that a replay is addressed to',
    kafka_partition UInt32 COMMENT 'Where the whole event is in the events topic',
    kafka_offset UInt64 COMMENT 'Where the whole event is in the events topic' CODEC(Delta, ZSTD(1)),
    payload_bytes UInt32 COMMENT 'The size of the payload as it was received',
    payload_kept LowCardinality(String) COMMENT 'whole, redacted or none, when the row was written',
    headers String COMMENT 'The stored HTTP headers, one a line. Expires with the payload',
    payload String COMMENT 'The bytes of the event, less redacted fields. Empty once expired',
    INDEX by_delivery delivery_id TYPE minmax,
    PROJECTION by_event INDEX event_id TYPE basic,
    PROJECTION by_object INDEX object_id TYPE basic
) ENGINE = {{.Replicated}}MergeTree
PARTITION BY toDate(received_at) ORDER BY received_at
SETTINGS {{.Deduplicated}}, materialize_ttl_recalculate_only = 1
COMMENT 'One row per copy written to the events topic';

CREATE TABLE IF NOT EXISTS attempts {{.OnCluster}} (
    delivery_id String COMMENT 'The copy that was decided on' CODEC(ZSTD(1)),
    at DateTime64(3, 'UTC') COMMENT 'When it was decided' CODEC(Delta, ZSTD(1)),
    received_at DateTime64(3, 'UTC') COMMENT 'When the copy arrived' CODEC(Delta, ZSTD(1)),
    processor LowCardinality(String) COMMENT 'The processor that decided',
    source LowCardinality(String) COMMENT 'As in events',
    tenant String COMMENT 'As in events',
    event_id String COMMENT 'As in events',
    event_type LowCardinality(String) COMMENT 'As in events',
    object_id String COMMENT 'As in events',
    origin LowCardinality(String) COMMENT 'As in events',
    attempt UInt32 COMMENT 'Counts from 1. 0 where no call was made',
    outcome LowCardinality(String) COMMENT 'succeeded, dead, duplicate and stale are final. failed spent an attempt, deferred did not',
    stale Bool COMMENT 'A newer version had been handled, whether or not this one was skipped',
    error_class LowCardinality(String) COMMENT 'unreachable, throttled, timeout, handler, panic, crash or permanent',
    error String COMMENT 'Why the call failed',
    status UInt16 COMMENT 'The HTTP status from the handler, or 0',
    latency_ms Float32 COMMENT 'How long the call took',
    response String COMMENT 'The start of the answer to a failed call. Expires with payloads',
    INDEX by_delivery delivery_id TYPE minmax,
    PROJECTION by_event INDEX event_id TYPE basic,
    PROJECTION by_object INDEX object_id TYPE basic
) ENGINE = {{.Replicated}}MergeTree
PARTITION BY toDate(at) ORDER BY at
SETTINGS {{.Deduplicated}}, materialize_ttl_recalculate_only = 1
COMMENT 'One row per decision by a processor';

CREATE TABLE IF NOT EXISTS dead_letter_versions {{.OnCluster}} (
    id String COMMENT 'Names the dead letter for hookline dlq',
    at DateTime64(3, 'UTC') COMMENT 'When the processor gave up',
    processor LowCardinality(String) COMMENT 'The processor that gave up',
    delivery_id String COMMENT 'As in events',
    received_at DateTime64(3, 'UTC') COMMENT 'As in events',
    source LowCardinality(String) COMMENT 'As in events',
    tenant String COMMENT 'As in events',
    event_id String COMMENT 'As in events',
    event_type LowCardinality(String) COMMENT 'As in events',
    object_id String COMMENT 'As in events',
    status LowCardinality(String) COMMENT 'open, replayed or discarded',
    attempts UInt32 COMMENT 'How many attempts were spent',
    error_class LowCardinality(String) COMMENT 'Of the last failure',
    error String COMMENT 'Of the last failure',
    resolved_at Nullable(DateTime64(3, 'UTC')) COMMENT 'When it was replayed or discarded',
    resolved_by String COMMENT 'Who replayed or discarded it',
    payload_kept LowCardinality(String) COMMENT 'As in events',
    payload String COMMENT 'As in events',
    removed Bool COMMENT 'The DLQ topic has dropped the letter',
    kafka_offset UInt64 COMMENT 'The row with the highest is the current one'
) ENGINE = {{.Replicated}}ReplacingMergeTree(kafka_offset)
ORDER BY id
SETTINGS index_granularity = 1024, min_age_to_force_merge_seconds = 3600
COMMENT 'The records of the DLQ topic. Query dead_letters';

CREATE VIEW IF NOT EXISTS dead_letters {{.OnCluster}} AS
SELECT * EXCEPT (removed, kafka_offset) FROM dead_letter_versions FINAL WHERE NOT removed
COMMENT 'One row per dead letter, as it stands now';

CREATE TABLE IF NOT EXISTS changes {{.OnCluster}} (
    at DateTime64(3, 'UTC') COMMENT 'When it happened',
    kind LowCardinality(String) COMMENT 'start, secret_reload, breaker_open, breaker_close, pause, resume, replay, discard, skip_gap, forget, alert_firing or alert_resolved',
    source LowCardinality(String) COMMENT 'The source that it concerns, if one',
    processor LowCardinality(String) COMMENT 'The processor that it concerns, if one',
    actor String COMMENT 'The operator, if one acted',
    host String COMMENT 'Where it happened',
    detail String COMMENT 'In words',
    version LowCardinality(String) COMMENT 'For a start, the release of hookline',
    config_hash String COMMENT 'For a start, a hash of the config file as written'
) ENGINE = {{.Replicated}}MergeTree
PARTITION BY toYear(at) ORDER BY at
SETTINGS {{.Deduplicated}}
COMMENT 'One row per start, reload, breaker move, alert or operator action';

CREATE TABLE IF NOT EXISTS sink_gaps {{.OnCluster}} (
    at DateTime64(3, 'UTC') COMMENT 'When the sink came to it',
    topic LowCardinality(String) COMMENT 'The Kafka topic',
    kafka_partition UInt32 COMMENT 'The partition of that topic',
    kafka_offset UInt64 COMMENT 'The first offset concerned',
    records UInt64 COMMENT 'How many offsets are concerned',
    kind LowCardinality(String) COMMENT 'unreadable: the record is still in Kafka. lost: Kafka had deleted it',
    error String COMMENT 'What was wrong'
) ENGINE = {{.Replicated}}MergeTree
PARTITION BY toYear(at) ORDER BY at
SETTINGS {{.Deduplicated}}
COMMENT 'The records that the other tables lack, in whole or in part';

CREATE TABLE IF NOT EXISTS sink_batches {{.OnCluster}} (
    stream String COMMENT 'The name and ID of a topic',
    number UInt64 COMMENT 'Counts the batches of the stream',
    starts Array(Int64) COMMENT 'By partition, the first offset of the batch',
    ends Array(Int64) COMMENT 'By partition, the offset after its last',
    rank UInt128 DEFAULT bitShiftLeft(toUInt128(number), 64) + bitNot(toUInt64(toUnixTimestamp64Micro(now64(6))))
        COMMENT 'The highest holds: the latest batch, and of two claims to its number the earlier'
) ENGINE = {{.Replicated}}ReplacingMergeTree(rank)
ORDER BY stream
SETTINGS {{.Deduplicated}}
COMMENT 'Written before each batch, so that the sink can repeat exactly that batch after a crash';
