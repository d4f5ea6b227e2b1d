-- A declared table's storage has a row for each event. Any copy of an event can be written any number of times, in any
-- order: the engine keeps the first that arrived, and of two rows for that copy the one that was written later.
--
-- A table of objects keeps every state and not only the latest. Between equal versions the later arrival wins, and
-- a late copy of the earlier event can be told from a new event only while the earlier one has its row.
--
-- The views look for IDs with a window and for parts of objects. Most tables have neither, and the indexes spare them the search.

{{define "storage"}}
CREATE TABLE IF NOT EXISTS {{.Storage}} {{.OnCluster}} (
    first_source LowCardinality(String) COMMENT 'The first name of the source, which a rename does not change',
    source LowCardinality(String) COMMENT 'Its name when the row was written',
    tenant String COMMENT 'As in events',
    event_id String COMMENT 'As in events',
    event_type LowCardinality(String) COMMENT 'As in events',
    object_kind LowCardinality(String) COMMENT 'As in events',
    object_id String COMMENT 'As in events',
    received_at DateTime64(3, 'UTC') COMMENT 'As in events',
    kafka_offset UInt64 COMMENT 'As in events',
    origin LowCardinality(String) COMMENT 'As in events',
    id_window_ms Int64 COMMENT 'As in events',
    payload_kept LowCardinality(String) COMMENT 'As in events, or expired if the payload was gone when the table was filled',
    misfits Array(LowCardinality(String)) COMMENT 'The columns whose values did not fit their types',
    {{- if .Objects}}
    version Nullable(Int64) COMMENT 'As in events',
    stage Int8 COMMENT 'As in events',
    facet String COMMENT 'Only states with the same facet are compared',
    part_of Nullable(String) COMMENT 'For a state of one part of an object, the facet of the whole',
    {{- end}}
    copy_at Int64 DEFAULT if(id_window_ms > 0, toUnixTimestamp64Milli(received_at), 0)
        COMMENT 'Keeps apart the copies of an ID that can name several events',
    precedence UInt128 DEFAULT bitNot(bitShiftLeft(toUInt128(payload_kept NOT IN ('whole', 'redacted')), 121) + bitShiftLeft(toUInt128(origin = 'replay'), 120)
        + bitShiftLeft(toUInt128(toUnixTimestamp64Milli(received_at)), 64) + kafka_offset)
        COMMENT 'The highest holds: a copy with a payload, then one that is no replay, then the earliest'
    {{- range .Columns}}{{if not .Retired}},
    {{.Stored}} {{.Type}} COMMENT {{quote .Comment}}
    {{- end}}{{end}},
    INDEX by_window id_window_ms TYPE minmax GRANULARITY 1
    {{- if .Objects}},
    INDEX by_part part_of TYPE minmax GRANULARITY 1
    {{- end}}
) ENGINE = {{.Replicated}}ReplacingMergeTree(precedence)
ORDER BY ({{if .Objects}}object_id, object_kind, {{end}}event_id, first_source, tenant, copy_at)
SETTINGS {{if .Replicas}}replicated_deduplication_window = 0{{else}}non_replicated_deduplication_window = 0,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1{{end}}
COMMENT {{quote .StorageComment}}
{{end}}

{{define "add columns"}}
ALTER TABLE {{.Storage}} {{.OnCluster}}
    {{- range $i, $_ := .Columns}}{{if not .Retired}}{{if $i}},{{end}}
    ADD COLUMN IF NOT EXISTS {{.Stored}} {{.Type}} COMMENT {{quote .Comment}}
    {{- end}}{{end}}
{{end}}

{{define "comment columns"}}
ALTER TABLE {{.Storage}} {{.OnCluster}}
    {{- range $i, $_ := .Columns}}{{if not .Retired}}{{if $i}},{{end}}
    COMMENT COLUMN {{.Stored}} {{quote .Comment}}
    {{- end}}{{end}}
{{end}}

{{define "check names"}}
SELECT throwIf(count() > 0, 'a table that hookline did not make is named {{.Name}} or {{.Storage}}') FROM system.tables
WHERE database = currentDatabase() AND name IN ('{{.Name}}', '{{.Storage}}') AND NOT startsWith(comment, {{quote mark}})
{{end}}

-- Where a row's payload expired before its column's type was changed, the value is converted from the earlier type.
-- ClickHouse's cast to a decimal drops digits after the point and ignores the precision, so both are checked.

{{define "value"}}
{{- if .Earlier}}coalesce(r.{{.Stored}}
    {{- range .Earlier}}
    {{- $cast := printf "accurateCastOrNull(toString(r.%s), %s)" . (quote $.Type)}}
    {{- $exact := printf "toDecimal256OrNull(toString(r.%s), 38)" .}}, if(has(r.misfits, {{quote $.Name}})
        {{- if $.DecimalLimit}} OR {{$exact}} IS NULL OR {{$exact}} != {{$cast}} OR abs({{$exact}}) >= toDecimal256('{{$.DecimalLimit}}', 0){{end}}, NULL, {{$cast}})
    {{- end}})
{{- else}}r.{{.Stored}}{{end}}
{{- end}}

-- An ID that is a hash of the body names a new event once its window has passed since the last event with that ID.

{{define "each event once"}}{{.Storage}} AS r FINAL
WHERE r.id_window_ms = 0 OR (r.first_source, r.tenant, r.event_id, r.copy_at) IN (
    SELECT w.first_source, w.tenant, w.event_id, arrayJoin(arrayFold(
        (_firsts, _copy) -> if(empty(_firsts) OR _copy.1 >= _firsts[-1] + _copy.2, arrayPushBack(_firsts, _copy.1), _firsts),
        arraySort(groupUniqArray((w.copy_at, w.id_window_ms))), emptyArrayInt64()))
    FROM {{.Storage}} AS w WHERE w.id_window_ms > 0 GROUP BY w.first_source, w.tenant, w.event_id)
{{- end}}

{{define "events"}}
SELECT r.source AS source, r.tenant AS tenant, r.event_id AS event_id, r.event_type AS event_type, r.object_id AS object_id,
    r.received_at AS received_at, r.payload_kept AS payload_kept, r.misfits AS misfits
    {{- range .Columns}},
    {{template "value" .}} AS `{{.Name}}`
    {{- end}}
FROM {{template "each event once" .}}
{{- end}}

-- A state with a version outranks any event with none, except that a deletion with none ends the states that arrived
-- before it. A replay repeats an old event, so it loses a tie. The tuples keep argMax from passing over a NULL.
-- The join ends each part of an object that was deleted as a whole.

{{define "objects"}}
SELECT o.source AS source, o.tenant AS tenant, o.object_kind AS object_kind, o.object_id AS object_id, o.facet AS facet,
    toBool(o.deleted OR ifNull(whole.deleted_version >= o.version, false)) AS deleted,
    o.event_id AS event_id, o.event_type AS event_type, o.received_at AS received_at, o.payload_kept AS payload_kept, o.misfits AS misfits
    {{- range .Columns}},
    o.latest_{{.Stored}} AS `{{.Name}}`
    {{- end}}
FROM (
    WITH bitShiftLeft(toUInt256(if(r.version IS NULL, 0, toInt128(assumeNotNull(r.version)) + toInt128(9223372036854775809))), 128)
        + bitShiftLeft(toUInt128(if(r.version IS NULL, 0, r.stage + 1) * 2 + (r.origin != 'replay')), 120)
        + bitShiftLeft(toUInt128(toUnixTimestamp64Milli(r.received_at)), 64) + r.kafka_offset AS recency
    SELECT r.first_source AS first_source, r.tenant AS tenant, r.object_kind AS object_kind, r.object_id AS object_id, r.facet AS facet,
        argMax(r.source, recency) AS source, argMax(r.event_id, recency) AS event_id, argMax(r.event_type, recency) AS event_type,
        argMax(r.received_at, recency) AS received_at, argMax(r.payload_kept, recency) AS payload_kept, argMax(r.misfits, recency) AS misfits,
        max(r.version) AS version, any(r.part_of) AS part_of,
        argMax(r.stage, recency) > 0 OR maxIf(r.received_at, r.version IS NULL AND r.stage > 0 AND r.origin != 'replay') > received_at AS deleted
        {{- range .Columns}},
        argMax(tuple({{template "value" .}}), recency).1 AS latest_{{.Stored}}
        {{- end}}
    FROM {{template "each event once" .}}
    GROUP BY r.object_id, r.object_kind, r.first_source, r.tenant, r.facet
) AS o
LEFT JOIN (
    SELECT s.first_source AS first_source, s.tenant AS tenant, s.object_kind AS object_kind, s.object_id AS object_id, s.facet AS facet,
        maxIf(s.version, s.stage > 0) AS deleted_version
    FROM {{.Storage}} AS s
    WHERE s.part_of IS NULL AND s.first_source IN (SELECT p.first_source FROM {{.Storage}} AS p WHERE p.part_of IS NOT NULL)
    GROUP BY s.first_source, s.tenant, s.object_kind, s.object_id, s.facet HAVING deleted_version = max(s.version)
) AS whole ON whole.first_source = o.first_source AND whole.tenant = o.tenant AND whole.object_kind = o.object_kind
    AND whole.object_id = o.object_id AND whole.facet = o.part_of
WHERE o.payload_kept != 'expired'
{{- end}}

{{define "view"}}
CREATE OR REPLACE VIEW `{{.Name}}` {{.OnCluster}} AS ({{if .Objects}}{{template "objects" .}}{{else}}{{template "events" .}}{{end}}
) COMMENT {{quote .ViewComment}}
{{end}}
