title: Telnyx
secret: The account's public key, in base64
notes: This preset is for the webhooks of API v2. The answer is empty, so it cannot control a call through TeXML.
deadline: 2s
deadline_published: false
retry_window: 1h
retry_window_published: false
resigns: true # Telnyx's SDK refuses a signature after five minutes.
auth:
  type: ed25519
  header: Telnyx-Signature-Ed25519
  encoding: base64
  timestamp: header:Telnyx-Timestamp
  signed: "{timestamp}|{body}"
id: json:data.id
type: json:data.event_type
object: json:data.payload.id
object_kind: json:data.event_type | before:.
cases:
  - types: [message.sent, message.finalized]
    version: time(json:data.occurred_at)
    # A group message has a status for each recipient.
    facet: json:data.payload.to.0.phone_number
  - types: ["fax.*"]
    object: json:data.payload.fax_id
    version: time(json:data.occurred_at)
  - types: ["conference.*"]
    object: json:data.payload.conference_id
  - when: {"json:data.payload.call_leg_id": "*"}
    object: json:data.payload.call_leg_id
    object_kind: text:call
sample:
  type: message.finalized
  body: '{"data":{"record_type":"event","id":"$id","event_type":"$type","occurred_at":"$time","payload":{"id":"$object","to":[{"phone_number":"+15555550100","status":"delivered"}]}},"meta":{"attempt":1}}'
checked: sdk
vectors:
  - from: Accepted by telnyx 2.1.1 for Node
    secret: "Zzg7l3HP20rMuQ+XS9U+1uvA4K3jVwH+viq86DI6RKc="
    at: 2026-06-01T12:00:00Z
    headers:
      Telnyx-Timestamp: "1780315200"
      Telnyx-Signature-Ed25519: "qrMRG0pebzmu5TQ/762SUP2uOOMTpHbNnUMjWbdWtBd6H/N2cqVeqbVLOF4NWH1vF/ZAwOvAfpmYxMSUW6yjAg=="
    body: '{"data":{"id":"e1","event_type":"message.received","occurred_at":"2026-06-01T12:00:00Z","payload":{"id":"m1"}}}'
    event: {id: e1, type: message.received, kind: message, object: m1}
examples:
  - body: '{"data":{"id":"e1","event_type":"call.hangup","occurred_at":"2026-06-01T12:00:00Z","payload":{"call_leg_id":"leg1","call_session_id":"s1"}}}'
    events: [{id: e1, kind: call, object: leg1, version: none}]
sources:
  - npm telnyx, Webhooks.js
  - https://developers.telnyx.com/api-reference/callbacks
