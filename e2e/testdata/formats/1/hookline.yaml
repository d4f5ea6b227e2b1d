kafka: {brokers: ["${KAFKA}"], topic_prefix: "${PREFIX}", partitions: 2, retention: 36500d, session_timeout: 4s}
clickhouse:
  url: "${CLICKHOUSE_URL}"
  retention: {payloads: 7300d, rows: 7300d, rollups: 7300d}
ingress: {listen: "${INGRESS}", spool_dir: spool}
admin: {token: "${ADMIN_TOKEN}"}
alerts:
  every: 200ms
  rules: {dead_letters: {min_failures: 1}}
sources:
  billing:
    provider: stripe
    secrets: ["${SOURCE_SECRET}"]
    api: {key: "${API_KEY}", url: "${API_URL}", rate: 1000}
    reconcile: {lag: 1s, overlap: 1s, keeps: 36500d}
  code: {provider: github, secrets: ["${SOURCE_SECRET}"]}
processors:
  app:
    on_stale: deliver
    dedup_window: 36500d
    retry: {attempts: 3, initial: 10ms, max: 100ms}
    http: {url: "${HANDLER}/app"}
  clean:
    on_stale: skip
    dedup_window: 36500d
    kafka: {topic: "${PREFIX}.clean"}
  mail:
    types: [invoice.sent]
    on_stale: deliver
    dedup_window: 36500d
    http: {url: "${HANDLER}/mail"}
  mirror:
    types: [invoice.finalized]
    on_stale: skip
    settle: "${SETTLE}"
    dedup_window: 36500d
    http: {url: "${HANDLER}/mirror"}
