admin:
  listen: 127.0.0.1:8081
  token: "${HOOKLINE_ADMIN_TOKEN}"

sources:
  shops:
    provider: shopify
    tenants:
      keys: ["${TENANTS_KEY}"]

processors:
  orders:
    on_stale: skip
    concurrency: 16
    # One busy shop can use at most four of the sixteen calls.
    per_tenant: {concurrency: 4}
    http:
      url: http://127.0.0.1:8082/

# `hookline dev` runs a handler here, which stands in for your app.
demo:
  listen: 127.0.0.1:8082
