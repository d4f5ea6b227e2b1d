sources:
  shop:
    provider: acme
    secrets: [acme_practice]

processors:
  orders:
    on_stale: skip
    http:
      url: http://127.0.0.1:8082/

# `hookline dev` runs a handler here, which stands in for your app.
demo:
  listen: 127.0.0.1:8082
