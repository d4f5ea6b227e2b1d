sources:
  billing:
    provider: stripe
    secrets: [whsec_practice]
  # Only for this guide: it lets `hookline send` sign a request as a processor signs its calls.
  direct:
    provider: standard
    secrets: ["${APP_SECRET}"]

processors:
  payments:
    sources: [billing]
    types: [invoice.paid]
    on_stale: deliver
    http:
      url: http://127.0.0.1:3000/
      secret: "${APP_SECRET}"
