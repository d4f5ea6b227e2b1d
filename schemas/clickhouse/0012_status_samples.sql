-- Every console writes its own samples. Keeping the highest makes that right for any number of them, and
-- makes a repeated insert harmless.

CREATE TABLE IF NOT EXISTS status_samples {{.OnCluster}} (
    at DateTime('UTC') COMMENT 'The start of the ten seconds in which it was seen',
    lag_seconds SimpleAggregateFunction(max, Float64) COMMENT 'The age of the oldest event that is unread or waiting, in any processor',
    open_dead_letters SimpleAggregateFunction(max, UInt64) COMMENT 'Of all processors',
    firing_alerts SimpleAggregateFunction(max, UInt64) COMMENT 'Of all rules'
) ENGINE = {{.Replicated}}AggregatingMergeTree
PARTITION BY toYYYYMM(at) ORDER BY at
{{if not .Replicas}}SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1{{end}}
COMMENT 'What the consoles read from Kafka. A time can have several rows: use max()';
