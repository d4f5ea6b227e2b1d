sources:
  billing:
    provider: stripe
    secrets: ["${STRIPE_WEBHOOK_SECRET}"]
processors:
  greeter:
    sources: [billing]
    on_stale: deliver
    go: {}
