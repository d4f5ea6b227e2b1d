title: Discord
secret: The application's public key, in hexadecimal
notes: >-
  The preset accepts webhook events and interactions, and answers the pings of both. An interaction, whose type is like `interaction.2`, is answered as deferred:
  reply with its `token` within 15 minutes. Autocomplete needs its choices at once, so it cannot work through hookline.
deadline: 3s
retry_window: 10m
auth:
  type: ed25519
  header: X-Signature-Ed25519
  timestamp: header:X-Signature-Timestamp
  signed: "{timestamp}{body}"
handshakes:
  - when: {"json:type": "0"}
    reply: {status: 204, headers: {Content-Type: application/json}}
  # Type 1 is an event where there is one, and otherwise the ping of an interactions endpoint.
  - when: {"json:type": "1", "json:event": ""}
    reply: {json: {type: 1}}
reply: {status: 204}
secret_fields: ["json:token"]
# An event has no ID, and its time is in microseconds.
id: fingerprint(json:event)
type: json:event.type
tenant: json:application_id
object: json:event.data.id
object_kind: text:message
version: time(json:event.timestamp)
cases:
  - {types: [ENTITLEMENT_DELETE], object_kind: "text:entitlement", stage: deleted}
  - {types: ["*_MESSAGE_DELETE"], stage: deleted}
  - types: ["ENTITLEMENT_*"]
    object_kind: text:entitlement
  - types: ["APPLICATION_*"]
    object: json:event.data.user.id
    object_kind: text:user
    version: none
  - when: {"json:type": 2|3|4|5}
    id: json:id
    type: text:interaction + json:type
    object: json:channel_id or json:channel.id
    object_kind: text:channel
    version: none
    reply: {content_type: application/json, body: '{"type":5}'}
sample:
  type: ENTITLEMENT_CREATE
  body: '{"version":1,"application_id":"1234560123453231555","type":1,"event":{"type":"$type","timestamp":"$time","data":{"id":"$object","sku_id":"$id","user_id":"111178765189277770"}}}'
checked: sdk
vectors:
  - from: Accepted by discord-interactions 4.4.0
    secret: "67383b9771cfdb4accb90f974bd53ed6ebc0e0ade35701febe2abce8323a44a7"
    at: 2026-06-01T12:00:00Z
    headers:
      X-Signature-Timestamp: "1780315200"
      X-Signature-Ed25519: "810d3adcb5617e3442c58153f0ac23ba2ab29ab5efa0cb6c293a398ffc9256e8a152995e8cd875c0ec04ef197186a1ba75096153ba2c2e8f57b3cf094e074105"
    body: '{"version":1,"application_id":"a1","type":1,"event":{"type":"ENTITLEMENT_CREATE","timestamp":"2026-06-01T12:00:00.109604","data":{"id":"n1"}}}'
    event: {type: ENTITLEMENT_CREATE, kind: entitlement, object: n1, version: "2026-06-01T12:00:00.109604Z"}
examples:
  - body: '{"type":2,"id":"i1","application_id":"a1","channel_id":"c1","token":"t"}'
    events: [{id: i1, type: interaction.2, kind: channel, object: c1, version: none}]
sources:
  - discord/discord-api-docs developers/events/webhook-events.mdx and developers/interactions/receiving-and-responding.mdx
