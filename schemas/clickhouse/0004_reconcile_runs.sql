CREATE TABLE IF NOT EXISTS reconcile_runs {{.OnCluster}} (
    run_id String COMMENT 'The delivery_id of the events that the run recovered',
    source LowCardinality(String) COMMENT 'The source that was reconciled',
    started_at DateTime64(3, 'UTC') COMMENT 'When the run began',
    finished_at DateTime64(3, 'UTC') COMMENT 'When it ended',
    actor String COMMENT 'The operator who ran it. Empty for a scheduled run',
    window_from DateTime64(3, 'UTC') COMMENT 'The start of the time that it covered',
    window_to DateTime64(3, 'UTC') COMMENT 'The end of that time',
    checked UInt64 COMMENT 'Events that the provider listed',
    already_had UInt64 COMMENT 'Those that the events table had',
    recovered UInt64 COMMENT 'Those that were written to the events topic',
    lost UInt64 COMMENT 'Those that could not be fetched or stored',
    blind Bool COMMENT 'ClickHouse was down, so recovered counts copies too',
    error String COMMENT 'Empty if the whole window was stored'
) ENGINE = {{.Replicated}}MergeTree
PARTITION BY toYear(started_at) ORDER BY started_at
SETTINGS {{.Deduplicated}}
COMMENT 'One row per run of the reconciler';
