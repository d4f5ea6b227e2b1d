title: Resend
secret: The webhook's signing secret, with whsec_
notes: Resend sends its webhooks through the service Svix. Events about an email, such as its delivery, are facts.
deadline: 15s
retry_window: 28h
resigns: true
auth: {type: standard}
id: header:Svix-Id or header:Webhook-Id
type: json:type
object: json:data.email_id or json:data.id or json:data.email
object_kind: json:type | before:.
cases:
  - types: [contact.created, contact.updated, contact.deleted, "domain.*", "topic.*", "suppression.*"]
    version: time(json:created_at)
  - types: ["inbox.*"]
    object: json:data.inbox_id
sample:
  type: email.delivered
  id_prefix: msg_
  headers: {Svix-Id: $id}
  body: '{"type":"$type","created_at":"$time","data":{"email_id":"$object","from":"shop@example.org","to":["reader@example.com"],"subject":"Your order","created_at":"$time"}}'
checked: sdk
vectors:
  - from: accepted by webhooks.verify of resend 6.45.0
    secret: whsec_YS1zZWNyZXQtZm9yLXRoaXMtdmVjdG9y
    at: 2026-06-01T12:00:00Z
    headers: {Svix-Id: msg_1, Svix-Timestamp: "1780315200", Svix-Signature: "v1,2DNIXsDWB8s5hY6bXrov6txX++a7aYhqEkC7KT9dNbM="}
    body: '{"type":"email.delivered","created_at":"2026-06-01T12:00:00.000Z","data":{"email_id":"email-1"}}'
    event: {id: msg_1, type: email.delivered, kind: email, object: email-1, version: none}
examples:
  - headers: {Svix-Id: msg_2}
    body: '{"type":"contact.deleted","created_at":"2026-06-01T12:00:00Z","data":{"id":"c1","email":"reader@example.com"}}'
    events: [{kind: contact, object: c1, version: "2026-06-01T12:00:00Z"}]
sources:
  - the webhook verifier and event types of resend 6.45.0 on npm
  - svix/svix-docs retries.mdx
