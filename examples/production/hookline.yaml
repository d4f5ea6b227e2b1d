kafka:
  brokers: ["${KAFKA_BROKER}"]
  # Every installation that shares a cluster, such as staging, needs a prefix of its own.
  topic_prefix: hookline

clickhouse:
  url: "${CLICKHOUSE_URL}"

ingress:
  # A proxy on this machine ends TLS. Write ":8080" if the proxy is on another one.
  listen: 127.0.0.1:8080
  public_url: https://hooks.example.com
  # While Kafka is down, events are stored here and still get 200. Use a disk that outlives the process.
  spool_dir: spool

admin:
  listen: 127.0.0.1:8081
  token: "${HOOKLINE_ADMIN_TOKEN}"

sources:
  billing:
    provider: stripe
    secrets: ["${STRIPE_WEBHOOK_SECRET}"]

processors:
  app:
    sources: [billing]
    on_stale: deliver
    http:
      url: http://127.0.0.1:3000/
      secret: "${APP_SECRET}"

alerts:
  notify:
    - slack: {url: "${SLACK_WEBHOOK_URL}"}

log:
  format: json
