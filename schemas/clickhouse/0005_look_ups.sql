-- A look-up reads one granule of an index for each ID in each part. At the tables' own 8,192 rows, the
-- 400 IDs of a reconciler's batch passed the million rows at which ClickHouse scans the part instead.

{{define "finer"}}TYPE basic WITH SETTINGS (index_granularity = 1024){{end}}

ALTER TABLE events {{.OnCluster}}
    ADD PROJECTION IF NOT EXISTS event_ids INDEX event_id {{template "finer"}},
    ADD PROJECTION IF NOT EXISTS object_ids INDEX object_id {{template "finer"}};

ALTER TABLE events {{.OnCluster}} DROP PROJECTION IF EXISTS by_event, DROP PROJECTION IF EXISTS by_object;

ALTER TABLE attempts {{.OnCluster}} ADD PROJECTION IF NOT EXISTS event_ids INDEX event_id {{template "finer"}};

ALTER TABLE attempts {{.OnCluster}} DROP PROJECTION IF EXISTS by_event;

-- A percentile's histogram fills up as traffic grows, and a week has one for each minute and type.
-- These hold them merged. ClickHouse keeps a projection equal to its table, so no row can count twice.

{{define "deliveries by"}}(
    SELECT {{.}}, sum(deliveries), sum(duplicates), sum(rejected), sum(unavailable), sum(failed), quantileBFloat16Merge(0.95)(answer_ms) GROUP BY {{.}}
){{end}}

{{define "attempts by"}}(
    SELECT {{.}}, sum(calls), sum(failed_calls), sum(dead), quantileBFloat16Merge(0.95)(handler_ms) GROUP BY {{.}}
){{end}}

ALTER TABLE deliveries_rollup {{.OnCluster}} MODIFY SETTING deduplicate_merge_projection_mode = 'rebuild';

ALTER TABLE deliveries_rollup {{.OnCluster}}
    ADD PROJECTION IF NOT EXISTS by_five_minutes {{template "deliveries by" "toStartOfFiveMinutes(minute), source"}},
    ADD PROJECTION IF NOT EXISTS by_hour {{template "deliveries by" "toStartOfHour(minute), source"}};

ALTER TABLE attempts_rollup {{.OnCluster}} MODIFY SETTING deduplicate_merge_projection_mode = 'rebuild';

ALTER TABLE attempts_rollup {{.OnCluster}}
    ADD PROJECTION IF NOT EXISTS by_five_minutes {{template "attempts by" "toStartOfFiveMinutes(minute), processor"}},
    ADD PROJECTION IF NOT EXISTS by_hour {{template "attempts by" "toStartOfHour(minute), processor"}},
    ADD PROJECTION IF NOT EXISTS by_hour_and_type {{template "attempts by" "toStartOfHour(minute), processor, source, event_type"}};

-- These go on in the background. Until they reach a part, queries scan it.

ALTER TABLE events {{.OnCluster}} MATERIALIZE PROJECTION event_ids, MATERIALIZE PROJECTION object_ids;

ALTER TABLE attempts {{.OnCluster}} MATERIALIZE PROJECTION event_ids;

ALTER TABLE deliveries_rollup {{.OnCluster}} MATERIALIZE PROJECTION by_five_minutes, MATERIALIZE PROJECTION by_hour;

ALTER TABLE attempts_rollup {{.OnCluster}} MATERIALIZE PROJECTION by_five_minutes, MATERIALIZE PROJECTION by_hour, MATERIALIZE PROJECTION by_hour_and_type;
