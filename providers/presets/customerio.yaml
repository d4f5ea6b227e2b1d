title: Customer.io
secret: The reporting webhook's signing key
notes: This preset is for reporting webhooks. While Customer.io retries a failed webhook, it holds back later events.
deadline: 4s
retry_window: 7d
auth:
  type: hmac
  header: X-CIO-Signature
  timestamp: header:X-CIO-Timestamp
  signed: "v0:{timestamp}:{body}"
id: json:event_id
type: json:object_type + json:metric
object: json:data.delivery_id
object_kind: text:delivery
cases:
  - types: [customer.subscribed, customer.unsubscribed]
    object: json:data.identifiers.cio_id or json:data.customer_id or json:data.identifiers.id or json:data.identifiers.email
    object_kind: text:customer
    version: time(json:timestamp)
  - types: ["customer.*"]
    object: json:data.identifiers.cio_id or json:data.customer_id or json:data.identifiers.id or json:data.identifiers.email
    object_kind: text:customer
sample:
  type: email.delivered
  body: '{"event_id":"$id","object_type":"$kind","metric":"$action","timestamp":$unix,"data":{"delivery_id":"$object","customer_id":"42","recipient":"ada@example.com"}}'
checked: sdk
vectors:
  - from: Accepted by customerio-node 5.2.0
    secret: made-up-secret-for-this-vector
    at: 2026-06-01T12:00:00Z
    headers:
      X-CIO-Timestamp: "1780315200"
      X-CIO-Signature: "b4b8599b500c716ffafdf71dd9db7b5ba9a72f6f39774a16f3ed51d416a05599"
    body: '{"event_id":"e1","object_type":"email","metric":"sent","timestamp":1780315200,"data":{"delivery_id":"d1"}}'
    event: {id: e1, type: email.sent, object: d1}
examples:
  - body: '{"event_id":"e1","object_type":"customer","metric":"unsubscribed","timestamp":1780315200,"data":{"customer_id":"42","identifiers":{"id":"42"}}}'
    events: [{id: e1, kind: customer, object: "42", version: "2026-06-01T12:00:00Z"}]
sources:
  - customerio/customerio-node lib/webhooks.ts
  - https://docs.customer.io/integrations/api/webhooks
