title: Mailgun
secret: The HTTP webhook signing key. A parent account's key also verifies its subaccounts' events
notes: >-
  The preset accepts events, and mail that a route forwards, whose type is `inbound`. The signature covers a time and a token, and not the payload.
deadline: 10s
deadline_published: false
retry_window: 8h
auth:
  type: hmac
  in: json:signature.signature or json:signature.parent-signature
  timestamp: json:signature.timestamp
  signed: "{timestamp}{json:signature.token}"
  or:
    - {type: hmac, in: "form:signature", timestamp: "form:timestamp", signed: "{timestamp}{form:token}"}
# Mailgun's own ID is unique only within a day.
id: json:event-data.id + json:event-data.timestamp
type: json:event-data.event
object: json:event-data.message.headers.message-id
object_kind: text:message
cases:
  - when: {"form:recipient": "*"}
    id: fingerprint(form:recipient + form:message-headers or form:body-mime or form:token)
    type: text:inbound
    object: form:Message-Id
sample:
  type: delivered
  body: '{"signature":{"timestamp":"$unix","token":"$id"},"event-data":{"id":"$id","event":"$type","timestamp":$unix,"recipient":"ada@example.com","message":{"headers":{"message-id":"$object"}}}}'
checked: sdk
vectors:
  - from: Accepted by mailgun-go v5
    secret: made-up-secret-for-this-vector
    at: 2026-06-01T12:00:00Z
    body: '{"signature":{"timestamp":"1780315200","token":"token1","signature":"a3e6c2bcf0d2f160cb2d6e0021ead968b57efd05f370a7aac2daec59e8bb551f"},"event-data":{"id":"e1","event":"delivered","timestamp":1780315200.25,"message":{"headers":{"message-id":"m1"}}}}'
    event: {type: delivered, object: m1}
examples:
  - body: '{"event-data":{"id":"e1","event":"opened","timestamp":1780315200.25,"message":{"headers":{"message-id":"m1@example.com"}}}}'
    events: [{type: opened, kind: message, object: m1@example.com, version: none}]
  - headers: {Content-Type: application/x-www-form-urlencoded}
    body: recipient=help%40example.com&Message-Id=m2&message-headers=%5B%5D&token=t1
    events: [{type: inbound, kind: message, object: m2}]
sources:
  - mailgun/mailgun-go webhooks.go
  - anymail/django-anymail anymail/webhooks/mailgun.py
  - hookdeck/webhook-skills skills/mailgun-webhooks
