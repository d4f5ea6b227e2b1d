title: CircleCI
secret: The webhook's secret token
notes: A job's event is handled in order with the other events of its workflow.
deadline: 10s
retry_window: 1d
retry_window_published: false
auth: {type: hmac, header: Circleci-Signature, prefix: v1=, separator: ","}
headers: [Circleci-Event-Type]
id: json:id
type: json:type
object: json:workflow.id
object_kind: text:workflow
sample:
  type: workflow-completed
  headers: {Circleci-Event-Type: $type}
  body: '{"id":"$id","type":"$type","happened_at":"$time","workflow":{"id":"$object","name":"build","status":"success"}}'
checked: vector
vectors:
  - from: circleci/circleci-docs outbound-webhooks.adoc
    secret: another-secret
    headers: {Circleci-Signature: v1=daa220016c8f29a8b214fbfc3671aeec2145cfb1e6790184ffb38b6d0425fa00}
    body: lalala
examples:
  - body: '{"id":"e1","type":"job-completed","workflow":{"id":"w1"},"job":{"id":"j1"}}'
    events: [{id: e1, type: job-completed, kind: workflow, object: w1, version: none}]
sources:
  - circleci/circleci-docs docs/guides/modules/integration/pages/outbound-webhooks.adoc
