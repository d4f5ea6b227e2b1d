kafka:
  brokers: ["kafka:9092"]
clickhouse:
  url: "clickhouse://hookline:${CLICKHOUSE_PASSWORD}@clickhouse:9000/hookline"
ingress:
  listen: 0.0.0.0:8080
admin:
  listen: 0.0.0.0:8081
  token: "${HOOKLINE_ADMIN_TOKEN}"
sources:
  billing:
    provider: stripe
    secrets: ["${STRIPE_WEBHOOK_SECRET}"]
processors:
  clean:
    on_stale: deliver
    kafka: {topic: stripe.events}
