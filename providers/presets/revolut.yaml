title: Revolut Business
secret: The webhook's signing secret, with `wsk_`
notes: >-
  The preset accepts version 2 of the Business API's webhooks, and the Merchant API's order events. Those hold no ID or time, so a retry of one is handled again.
deadline: 5s
deadline_published: false
retry_window: 35m
auth:
  type: hmac
  header: Revolut-Signature
  prefix: v1=
  separator: ","
  timestamp: header:Revolut-Request-Timestamp
  timestamp_format: milliseconds
  signed: "v1.{timestamp}.{body}"
# There is no event ID, and the time is in microseconds.
id: json:data.id + json:event + json:timestamp
type: json:event
object: json:data.id
object_kind: text:transaction
version: time(json:timestamp)
cases:
  - types: ["PayoutLink*"]
    object_kind: text:payout_link
  - when: {"json:order_id": "*"}
    id: none
    object: json:order_id
    object_kind: text:order
    version: none
sample:
  type: TransactionStateChanged
  body: '{"event":"$type","timestamp":"$time","data":{"id":"$object","request_id":"$id","old_state":"pending","new_state":"completed"}}'
checked: vector
vectors:
  - from: Revolut's guide "Verify the payload signature", as other receivers' tests quote it
    secret: wsk_r59a4HfWVAKycbCaNO1RvgCJec02gRd8
    at: 2023-05-09T16:36:43Z
    headers:
      Revolut-Request-Timestamp: "1683650202360"
      Revolut-Signature: v1=bca326fb378d0da7f7c490ad584a8106bab9723d8d9cdd0d50b4c5b3be3837c0
    body: '{"data":{"id":"645a7696-22f3-aa47-9c74-cbae0449cc46","new_state":"completed","old_state":"pending","request_id":"app_charges-9f5d5eb3-1e06-46c5-b1c0-3914763e0bcb"},"event":"TransactionStateChanged","timestamp":"2023-05-09T16:36:38.028960Z"}'
    event: {type: TransactionStateChanged, kind: transaction, object: 645a7696-22f3-aa47-9c74-cbae0449cc46, version: "2023-05-09T16:36:38.02896Z"}
examples:
  - body: '{"event":"ORDER_COMPLETED","order_id":"o1"}'
    events: [{kind: order, object: o1, version: none}]
sources:
  - https://developer.revolut.com/docs/business/webhooks-v-2
  - https://developer.revolut.com/docs/guides/manage-accounts/webhooks/about-webhooks
