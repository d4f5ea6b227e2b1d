sources:
  billing:
    provider: stripe
    secrets: [whsec_practice]

processors:
  app:
    on_stale: skip
    concurrency: 16
    http:
      url: http://127.0.0.1:3000/
