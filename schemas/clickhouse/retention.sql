-- Run whenever clickhouse.retention has changed. Times are rounded up to midnight, so that a day's
-- partition expires at one moment and is rewritten once.

ALTER TABLE deliveries {{.OnCluster}} MODIFY TTL toDate(received_at) + {{.RowDays}} + 1;

ALTER TABLE batch_deliveries {{.OnCluster}} MODIFY TTL toDate(received_at) + {{.RowDays}} + 1;

ALTER TABLE events {{.OnCluster}}
    MODIFY COLUMN payload String TTL toDate(received_at) + {{.PayloadDays}} + 1,
    MODIFY COLUMN mentions TTL toDate(received_at) + {{.PayloadDays}} + 1,
    MODIFY COLUMN headers String TTL toDate(received_at) + {{.PayloadDays}} + 1,
    MODIFY TTL toDate(received_at) + {{.RowDays}} + 1;

ALTER TABLE attempts {{.OnCluster}}
    MODIFY COLUMN response String TTL toDate(at) + {{.PayloadDays}} + 1,
    MODIFY TTL toDate(at) + {{.RowDays}} + 1;

-- A letter's row stays for as long as the DLQ topic has the letter.
ALTER TABLE dead_letter_versions {{.OnCluster}}
    MODIFY COLUMN payload String TTL toDate(at) + {{.PayloadDays}} + 1,
    MODIFY TTL toDate(at) + {{.RowDays}} + 1 WHERE removed;

ALTER TABLE deliveries_rollup {{.OnCluster}} MODIFY TTL toDate(minute) + {{.RollupDays}} + 1;

ALTER TABLE events_rollup {{.OnCluster}} MODIFY TTL toDate(minute) + {{.RollupDays}} + 1;

ALTER TABLE attempts_rollup {{.OnCluster}} MODIFY TTL toDate(minute) + {{.RollupDays}} + 1;

-- These have a row for each tenant and hour, so they are kept as long as rows are.
ALTER TABLE tenant_deliveries_rollup {{.OnCluster}} MODIFY TTL toDate(hour) + {{.RowDays}} + 1;

ALTER TABLE tenant_attempts_rollup {{.OnCluster}} MODIFY TTL toDate(hour) + {{.RowDays}} + 1;

ALTER TABLE changes {{.OnCluster}} MODIFY TTL toDate(at) + {{.RollupDays}} + 1;

ALTER TABLE sink_gaps {{.OnCluster}} MODIFY TTL toDate(at) + {{.RollupDays}} + 1;

ALTER TABLE reconcile_runs {{.OnCluster}} MODIFY TTL toDate(started_at) + {{.RollupDays}} + 1;

ALTER TABLE status_samples {{.OnCluster}} MODIFY TTL toDate(at) + {{.RollupDays}} + 1;

ALTER TABLE shape_state {{.OnCluster}} MODIFY TTL toDate(last_seen) + {{.RollupDays}} + 1;

ALTER TABLE shape_change_versions {{.OnCluster}} MODIFY TTL toDate(first_at) + {{.RollupDays}} + 1;
