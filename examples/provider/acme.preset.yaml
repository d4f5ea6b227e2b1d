# How long Acme waits for an answer, and for how long it retries.
deadline: 10s
retry_window: 1d

auth: {type: hmac, header: X-Acme-Signature, algorithm: sha256, encoding: hex}

id: json:id
type: json:type
object: json:order.id
version: time(json:order.updated_at)

# A signed request that must pass, and what hookline must read from it.
vectors:
  - from: Acme's documentation
    secret: acme_practice
    at: 2026-06-01T12:00:00Z
    headers: {X-Acme-Signature: f9efc7e2438b672be292decbfadad81cfdc650395249cb63d8d7b11534ee4c91}
    body: '{"id":"e1","type":"order.paid","order":{"id":7,"updated_at":"2026-06-01T12:00:00Z"}}'
    event: {id: e1, type: order.paid, object: 7}
