title: Okta event hooks
secret: The authentication secret, with Authorization as the authentication field
notes: Okta signs nothing, and sends the secret itself. It retries a failed request only once, and does so immediately. Its one-time verification is answered. Inline hooks need an answer from your code, and cannot go through a queue.
deadline: 3s
retry_window: 1m
retry_window_published: false
auth: {type: token, header: Authorization}
handshakes:
  - method: GET
    signed: false
    when: {"header:X-Okta-Verification-Challenge": "*"}
    reply: {json: {verification: "{header:X-Okta-Verification-Challenge}"}}
items: json:data.events
id: json:uuid
type: json:eventType
object: json:target.0.id or json:actor.id
object_kind: json:target.0.type or json:actor.type
sample:
  type: user.lifecycle.deactivate
  object_prefix: 00u
  body: '{"eventType":"com.okta.event_hook","eventTypeVersion":"1.0","eventId":"batch-$id","eventTime":"$time","data":{"events":[{"uuid":"$id","published":"$time","eventType":"$type","actor":{"id":"00uAdmin","type":"User"},"target":[{"id":"$object","type":"User"}],"outcome":{"result":"SUCCESS"}}]}}'
checked: docs
examples:
  - body: '{"eventId":"b","data":{"events":[{"uuid":"u1","eventType":"user.session.start","actor":{"id":"A","type":"User"},"target":null},{"uuid":"u2","eventType":"user.lifecycle.suspend","actor":{"id":"B","type":"User"},"target":[{"id":"A","type":"User"}]}]}}'
    events: [{id: u1, type: user.session.start, kind: User, object: A}, {id: u2, kind: User, object: A, version: none}]
sources:
  - okta/okta-developer-docs packages/@okta/vuepress-site/docs/concepts/event-hooks/index.md
