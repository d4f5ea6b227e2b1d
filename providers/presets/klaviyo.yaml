title: Klaviyo
secret: The `secret_key` that you gave when you created the webhook
notes: This preset is for system webhooks. A flow's webhook action is unsigned and has a body of your own, so describe it as `custom`.
deadline: 5s
deadline_published: false
retry_window: 2d
retry_window_published: false
auth:
  type: hmac
  header: Klaviyo-Signature
  timestamp: header:Klaviyo-Timestamp
  timestamp_format: http
  signed: "{body}{timestamp}"
items: json:data
id: json:external_id
type: json:topic
tenant: batch:meta.klaviyo_account_id
object: json:payload.data.relationships.profile.data.id
object_kind: text:profile
sample:
  type: event:klaviyo.opened_email
  body: '{"meta":{"klaviyo_account_id":"AbC123","klaviyo_webhook_id":"hook-sample","timestamp":"$time"},"data":[{"external_id":"$id","topic":"$type","payload":{"data":{"type":"event","id":"$id","attributes":{"timestamp":$unix},"relationships":{"profile":{"data":{"type":"profile","id":"$object"}}}}}}]}'
checked: docs
examples:
  - body: '{"meta":{"klaviyo_account_id":"A1"},"data":[{"external_id":"e1","topic":"event:klaviyo.sent_sms","payload":{"data":{"relationships":{"profile":{"data":{"id":"p1"}}}}}},{"external_id":"e2","topic":"event:klaviyo.clicked_sms","payload":{"data":{"relationships":{"profile":{"data":{"id":"p2"}}}}}}]}'
    events: [{id: e1, tenant: A1, object: p1}, {id: e2, type: "event:klaviyo.clicked_sms", object: p2}]
sources:
  - https://developers.klaviyo.com/en/docs/working_with_system_webhooks
  - hookdeck/webhook-skills skills/klaviyo-webhooks
