title: Clerk
secret: The endpoint's signing secret, with whsec_
notes: Clerk sends its webhooks through the service Svix. Events about emails and text messages are facts. They hold sign-in codes, so their text is redacted in ClickHouse.
deadline: 15s
retry_window: 28h
resigns: true
auth: {type: standard}
secret_fields: [otp_code, magic_link, data.body, data.body_plain, data.subject, data.message]
id: header:Svix-Id or header:Webhook-Id
type: json:type
object: json:data.id
object_kind: json:type | before:.
version: time(json:timestamp or json:data.updated_at)
cases:
  - types: ["email.*", "sms.*", user.merged, subscriptionItem.upcoming, subscriptionItem.freeTrialEnding]
    version: none
sample:
  type: user.updated
  id_prefix: msg_
  object_prefix: user_
  headers: {Svix-Id: $id}
  body: '{"type":"$type","object":"event","timestamp":$millis,"instance_id":"ins_sample","data":{"id":"$object","object":"$kind","first_name":"Example","updated_at":$millis}}'
checked: sdk
vectors:
  - from: accepted by verifyWebhook of @clerk/backend 3.29.0
    secret: whsec_YS1zZWNyZXQtZm9yLXRoaXMtdmVjdG9y
    at: 2026-06-01T12:00:00Z
    headers: {Svix-Id: msg_1, Svix-Timestamp: "1780315200", Svix-Signature: "v1,9E7HA+TW/R1LWC3OCGjnG2mlOanzwRitfrRdWwsY/L8="}
    body: '{"type":"user.deleted","object":"event","timestamp":1780315200000,"instance_id":"ins_1","data":{"id":"user_1","object":"user","deleted":true}}'
    event: {id: msg_1, type: user.deleted, stage: deleted, kind: user, object: user_1, version: "2026-06-01T12:00:00Z"}
sources:
  - the webhook verifier and event types of @clerk/backend 3.29.0
  - svix/svix-docs retries.mdx
