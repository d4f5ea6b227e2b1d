title: Paddle Billing
secret: The destination's `pdl_ntfset_…` key
notes: This preset is for Paddle Billing, not for Paddle Classic.
deadline: 5s
retry_window: 3d
# Its Node SDK refuses a signature after five seconds, so retries are signed afresh.
resigns: true
auth: {type: hmac, header: Paddle-Signature, separator: ";", prefix: h1=, timestamp: "signature:ts=", signed: "{timestamp}:{body}"}
headers: [Paddle-Version]
id: json:event_id
type: json:event_type
object: json:data.id
object_kind: json:event_type | before:.
version: time(json:occurred_at)
sample:
  type: subscription.updated
  id_prefix: evt_
  object_prefix: sub_
  headers: {User-Agent: Paddle, Paddle-Version: "1"}
  body: '{"event_id":"$id","event_type":"$type","occurred_at":"$time","notification_id":"ntf_$millis","data":{"id":"$object","status":"active","customer_id":"ctm_sample","currency_code":"USD","updated_at":"$time"}}'
checked: vector
vectors:
  - from: paddle-go-sdk (Apache-2.0), webhook_verifier_test.go
    secret: pdl_ntfset_01hsdn8d43dt7mezr1ef2jtbaw_hKkRiCGyyRhbFwIUuqiTBgI7gnWoV0Gr
    at: 2024-03-20T10:07:35Z
    headers: {Paddle-Signature: "ts=1710929255;h1=00;h1=6c05ef8fa83c44d751be6d259ec955ce5638e2c54095bf128e408e2fce1589c8"}
    body: '{"data":{"id":"pri_01hsdn96k2hxjzsq5yerecdj9j","name":null,"status":"active","quantity":{"maximum":999999,"minimum":1},"tax_mode":"account_setting","product_id":"pro_01hsdn8qp7yydry3x1yeg6a9rv","unit_price":{"amount":"1000","currency_code":"USD"},"custom_data":null,"description":"testing","import_meta":null,"trial_period":null,"billing_cycle":{"interval":"month","frequency":1},"unit_price_overrides":[]},"event_id":"evt_01hsdn97563968dy0szkmgjwh3","event_type":"price.created","occurred_at":"2024-03-20T10:07:35.590857Z","notification_id":"ntf_01hsdn977e920kbgzt6r6c9rqc"}'
sources: [PaddleHQ/paddle-go-sdk webhook_verifier.go]
