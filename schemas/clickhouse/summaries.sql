-- The queries of the summary views. A migration can define another period.

{{define "period"}}minute >= toStartOfMinute(toDateTime({since:DateTime('UTC')})) AND minute < {until:DateTime('UTC')}{{end}}

{{define "percentiles"}}
    ifNotFinite(quantileBFloat16Merge(0.5)({{.}}_ms), NULL) AS {{.}}_p50_ms,
    ifNotFinite(quantileBFloat16Merge(0.95)({{.}}_ms), NULL) AS {{.}}_p95_ms,
    ifNotFinite(quantileBFloat16Merge(0.99)({{.}}_ms), NULL) AS {{.}}_p99_ms
{{- end}}

{{define "deliveries by"}}
SELECT {{.}},
    sum(r.deliveries) AS deliveries, sum(r.duplicates) AS duplicates, sum(r.rejected) AS rejected,
    sum(r.unavailable) AS unavailable, sum(r.hung_up) AS hung_up, sum(r.failed) AS failed,
    failed / nullIf(deliveries, 0) AS failure_rate,
    duplicates / nullIf(deliveries, 0) AS duplicate_rate,
    {{- template "percentiles" "answer"}}
FROM deliveries_rollup AS r WHERE source != '' AND {{template "period"}} GROUP BY {{.}}
{{- end}}

{{define "attempts by"}}
SELECT {{.}},
    sum(r.calls) AS calls, sum(r.failed_calls) AS failed_calls, sum(r.succeeded) AS succeeded, sum(r.dead) AS dead,
    sum(r.duplicates) AS duplicates, sum(r.stale_skipped) AS stale_skipped,
    sum(r.stale_delivered) AS stale_delivered, sum(r.recovered) AS recovered,
    failed_calls / nullIf(calls, 0) AS attempt_failure_rate,
    dead / nullIf(succeeded + dead, 0) AS event_failure_rate,
    {{- template "percentiles" "handler"}},
    {{- template "percentiles" "end_to_end"}}
FROM attempts_rollup AS r WHERE {{template "period"}} GROUP BY {{.}}
{{- end}}
