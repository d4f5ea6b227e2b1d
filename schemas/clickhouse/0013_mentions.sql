-- The sink computes mentions itself, several times faster, in sinks/clickhouse/mentions.go. This expression gives
-- the same values for every other row: one from before this column, from an older sink, or with a rewritten payload.

{{define "JSON values of"}}arrayMap(
    token -> if(startsWith(token, '"'), JSONExtractString(trimRight(token, ' \t\r\n:')), token),
    arrayFilter(token -> NOT endsWith(token, ':') OR match(token, '[0-9]'),
        extractAll(toValidUTF8({{.}}), '"(?:[^"\\\\]|\\\\.)*"(?:[ \t\r\n]*:)?|[0-9-][0-9.eE+-]*'))){{end}}

ALTER TABLE events {{.OnCluster}}
    ADD COLUMN IF NOT EXISTS mentions Array(UInt64) MATERIALIZED arrayDistinct(arrayMap(value -> xxHash64(value),
        arrayFilter(value -> length(value) BETWEEN 1 AND 512, arrayFlatten(arrayMap(
            value -> if(startsWith(value, '{') OR startsWith(value, '['), arrayPushBack({{template "JSON values of" "value"}}, value), [value]),
            multiIf(
                match(toValidUTF8(left(payload, 1024)), '^[ \t\r\n\\x{feff}]*[{\\[]'), {{template "JSON values of" "payload"}},
                match(toValidUTF8(left(payload, 1024)), '^[\\w.%\\[\\]-]+='),
                    arrayMap(field -> decodeURLFormComponent(field), extractAll(toValidUTF8(payload), '=([^&]*)')),
                extractAll(toValidUTF8(payload), '[^<>" \t\r\n]+')))))))
        COMMENT 'The xxHash64 of each value in the payload. Expires with it',
    ADD INDEX IF NOT EXISTS by_mention mentions TYPE bloom_filter(0.005) GRANULARITY 1;
