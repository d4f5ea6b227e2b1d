title: Pipedrive
secret: The webhook's HTTP user and password, as user:password
notes: Pipedrive signs nothing. The preset accepts versions 1 and 2 of its webhooks. After ten failures it sends nothing for 30 minutes, and those events are lost.
deadline: 10s
retry_window: 4m
auth: {type: basic}
id: json:meta.id
type: json:meta.action + json:meta.entity or json:meta.object
tenant: json:meta.company_id
object: json:meta.entity_id
object_kind: json:meta.entity or json:meta.object
version: time(json:meta.timestamp_micro or json:meta.timestamp)
cases:
  # In version 1, meta.id is the object's.
  - types: ["deleted.*"]
    id: json:meta.action + json:meta.object + json:meta.id + json:meta.timestamp_micro
    object: json:meta.id
    stage: deleted
  - when: {"json:meta.object": "*"}
    id: json:meta.action + json:meta.object + json:meta.id + json:meta.timestamp_micro
    object: json:meta.id
  - types: ["create.*"]
    stage: created
  - types: ["delete.*"]
    stage: deleted
sample:
  type: change.deal
  body: '{"meta":{"id":"$id","action":"$kind","entity":"$action","entity_id":"$object","company_id":"1001","timestamp":"$time","version":"2.0","attempt":1},"data":{"id":$number,"title":"Team plan","status":"won"},"previous":{"status":"open"}}'
checked: docs
examples:
  - body: '{"meta":{"id":"e1","action":"delete","entity":"deal","entity_id":"7","company_id":"3","timestamp":"2026-06-01T12:00:00.000Z"},"data":null}'
    events: [{id: e1, type: delete.deal, stage: deleted, tenant: "3", kind: deal, object: "7", version: "2026-06-01T12:00:00Z"}]
  - body: '{"meta":{"v":1,"id":7,"action":"updated","object":"deal","company_id":3,"timestamp_micro":1780315200000000},"retry":1}'
    events: [{id: updated/deal/7/1780315200000000, type: updated.deal, kind: deal, object: "7", version: "2026-06-01T12:00:00Z"}]
sources:
  - https://pipedrive.readme.io/docs/guide-for-webhooks-v2
  - hookdeck/webhook-samples providers/pipedrive, which are captured requests of version 1
