kafka: {brokers: ["${KAFKA}"], topic_prefix: "${PREFIX}", partitions: 1, retention: 36500d, session_timeout: 4s}
clickhouse: {url: "${CLICKHOUSE_URL}"}
ingress: {listen: "${INGRESS}", store_timeout: 1m}
sources:
  billing: {provider: stripe, secrets: ["${SOURCE_SECRET}"]}
  desk:
    provider: custom
    auth: {type: bearer}
    secrets: [desk-secret-of-the-data-set]
    id: json:event_id
    object: json:data.id
    version: time(json:data.updated_at)
    api: {key: "${API_KEY}", url: "${API_URL}", rate: 1000}
    reconcile:
      lists: [{url: "/tickets?since={since}", paging: none, type: ticket.snapshot, into: data}]
processors:
  app:
    start: earliest
    on_stale: deliver
    dedup_window: 36500d
    retry: {attempts: 1000, initial: 100ms, max: 200ms}
    http: {url: "${HANDLER}/app"}
