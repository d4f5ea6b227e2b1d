sources:
  billing:
    provider: stripe
    secrets: ["${STRIPE_WEBHOOK_SECRET}"]
processors:
  subscriptions:
    sources: [billing]
    types: ["customer.subscription.*"]
    on_stale: skip
    concurrency: 8 # in all replicas together, so the database sees 8 transactions at most
    go: {timeout: 10s}
