title: PagerDuty
secret: The secret that is shown when the subscription is made
notes: This preset is for V3 webhooks. Events about an incident's notes, responders and other parts are facts, and are handled in order with the incident's other events. PagerDuty disables a subscription after it has dropped three webhooks in a row.
deadline: 5s
retry_window: 2d
largest: 256KiB
auth: {type: hmac, header: X-Pagerduty-Signature, prefix: v1=, separator: ","}
headers: [X-Webhook-Id, X-Webhook-Subscription]
id: json:event.id
type: json:event.event_type
object: json:event.data.incident.id or json:event.data.incident_role_assignments.0.incident.id or json:event.data.id
object_kind: json:event.resource_type
cases:
  - when: {"json:event.data.type": incident|service}
    version: time(json:event.occurred_at)
sample:
  type: incident.acknowledged
  body: '{"event":{"id":"$id","event_type":"$type","resource_type":"$kind","occurred_at":"$time","data":{"id":"$object","type":"$kind","status":"acknowledged","title":"Checkout is slow"}}}'
checked: sdk
vectors:
  - from: accepted by webhookv3.VerifySignature of PagerDuty/go-pagerduty
    secret: a-secret-for-this-vector
    headers: {X-Pagerduty-Signature: "v1=0000000000000000000000000000000000000000000000000000000000000000,v1=062ebecf6a1bc79f7614e397b9619e75e8aadbd800cc39c02dc2bf61b4abbc85"}
    body: '{"event":{"id":"01E1","event_type":"incident.resolved","resource_type":"incident","occurred_at":"2026-06-01T12:00:00Z","data":{"id":"P1","type":"incident"}}}'
    event: {id: "01E1", type: incident.resolved, kind: incident, object: P1, version: "2026-06-01T12:00:00Z"}
examples:
  - body: '{"event":{"id":"e2","event_type":"incident.annotated","resource_type":"incident","occurred_at":"2026-06-01T12:00:00Z","data":{"id":"N1","type":"incident_note","incident":{"id":"P1"}}}}'
    events: [{kind: incident, object: P1, version: none}]
sources:
  - PagerDuty/developer-docs docs/webhooks
  - PagerDuty/go-pagerduty webhookv3
