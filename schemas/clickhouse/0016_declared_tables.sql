-- A declared table is filled from events, which must therefore have all that orders and identifies an event.

ALTER TABLE events {{.OnCluster}}
    ADD COLUMN IF NOT EXISTS stage Nullable(Int8)
        COMMENT 'Orders equal versions: -1 is created, 1 is deleted, and 0 is any other or no version. NULL if an earlier release wrote the row' AFTER version,
    ADD COLUMN IF NOT EXISTS facet String COMMENT 'Only versions with the same facet are compared' AFTER stage,
    ADD COLUMN IF NOT EXISTS thin Bool COMMENT 'The event names its object and holds none of its state' AFTER facet,
    ADD COLUMN IF NOT EXISTS id_window_ms Int64 COMMENT 'If not 0, the ID is a hash of the body, and names one event only for this long' AFTER thin;

CREATE TABLE IF NOT EXISTS declared_fills {{.OnCluster}} (
    table_name String COMMENT 'As in clickhouse.tables',
    shard Int32 COMMENT 'The shard of the events topic whose events are filled in',
    stream String COMMENT 'As in sink_batches',
    definition String COMMENT 'A hash of what the table takes, and of its columns',
    since_batch UInt64 COMMENT 'From this batch of the stream on, the sink has written the table under that definition',
    filled_back_to DateTime64(3, 'UTC') COMMENT 'The events that were received at or after this time are filled in',
    events UInt64 COMMENT 'How many copies have been read',
    done Bool COMMENT 'All that was kept is filled in',
    updated_at DateTime64(6, 'UTC') DEFAULT now64(6) COMMENT 'The latest row holds'
) ENGINE = {{.Replicated}}ReplacingMergeTree(updated_at)
ORDER BY (table_name, shard)
SETTINGS {{if .Replicas}}replicated_deduplication_window = 0{{else}}fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1{{end}}
COMMENT 'How far each declared table is filled from the kept payloads. Query it with FINAL';

-- A table browser cannot pass a period, so each summary has a twin that needs none.

{{define "period"}}minute >= toStartOfMinute(now() - INTERVAL 1 DAY){{end}}

CREATE VIEW IF NOT EXISTS source_summary_last_day {{.OnCluster}} AS {{template "deliveries by" "source"}}
COMMENT 'source_summary for the last 24 hours';

CREATE VIEW IF NOT EXISTS source_type_summary_last_day {{.OnCluster}} AS {{template "deliveries by" "source, event_type"}}
COMMENT 'source_type_summary for the last 24 hours';

CREATE VIEW IF NOT EXISTS processor_summary_last_day {{.OnCluster}} AS {{template "attempts by" "processor"}}
COMMENT 'processor_summary for the last 24 hours';

CREATE VIEW IF NOT EXISTS processor_source_summary_last_day {{.OnCluster}} AS {{template "attempts by" "processor, source"}}
COMMENT 'processor_source_summary for the last 24 hours';

CREATE VIEW IF NOT EXISTS processor_type_summary_last_day {{.OnCluster}} AS {{template "attempts by" "processor, source, event_type"}}
COMMENT 'processor_type_summary for the last 24 hours';
