title: QuickBooks Online
secret: The app's verifier token. Production and development each have one
notes: >-
  The preset accepts CloudEvents and the older `eventNotifications`, whose types are like `Invoice.Update`. An event holds no state, so fetch the object in your handler.
  In the older format two updates within a second look the same, so each is a new event, and a retry is handled again unless it is of a creation, a deletion or a merge.
  Intuit keeps retrying a failed webhook every six hours, and sends no later events until that one succeeds.
deadline: 3s
retry_window: 3d
retry_window_published: false
auth: {type: hmac, header: Intuit-Signature, encoding: base64}
items: body or json:eventNotifications.*.dataChangeEvent.entities
id: json:id
type: json:type
tenant: json:intuitaccountid or batch:eventNotifications.0.realmId
object: json:intuitentityid
object_kind: json:type | after:. | before:.
cases:
  # In the older format, id names the object.
  - when: {"json:operation": Create|Delete}
    id: json:name + json:id + json:operation + json:lastUpdated
    type: json:name + json:operation
    object: json:id
    object_kind: json:name | lower
    version: time(json:lastUpdated)
  - when: {"json:operation": Merge}
    id: json:name + json:id + json:operation + json:lastUpdated + json:deletedId
    type: json:name + json:operation
    object: json:id
    object_kind: json:name | lower
  # The rest can happen twice within the whole second that lastUpdated gives.
  - when: {"json:operation": Update}
    id: none
    type: json:name + json:operation
    object: json:id
    object_kind: json:name | lower
    version: time(json:lastUpdated)
  - when: {"json:operation": "*"}
    id: none
    type: json:name + json:operation
    object: json:id
    object_kind: json:name | lower
  - {types: ["*.created.*"], version: "time(json:time)", stage: created}
  - {types: ["*.updated.*"], version: "time(json:time)"}
  - {types: ["*.deleted.*"], version: "time(json:time)", stage: deleted}
sample:
  type: qbo.invoice.updated.v1
  body: '[{"specversion":"1.0","id":"$id","source":"intuit.sample","type":"$type","time":"$time","intuitentityid":"$object","intuitaccountid":"310687","data":{}}]'
checked: vector
vectors:
  - from: intuit/QuickBooks-V3-Java-SDK WebhooksServiceTest.java
    secret: b5771f19b12ddb4bcdb9f08bdc50bc63878a
    headers: {Intuit-Signature: "JC2GUwciPmRBwEO7WvrRmKqu9tGOKL8FFallocTFi8Q="}
    body: '{"eventNotifications":[{"realmId":"1185883450","dataChangeEvent":{"entities":[{"name":"Customer","id":"1","operation":"Create","lastUpdated":"2015-10-05T14:42:19-0700"}]}}]}'
    event: {type: Customer.Create, tenant: "1185883450", kind: customer, object: "1", version: "2015-10-05T21:42:19Z"}
examples:
  - body: '[{"id":"e1","type":"qbo.invoice.deleted.v1","time":"2026-06-01T12:00:00Z","intuitentityid":"7","intuitaccountid":"1"},{"id":"e2","type":"qbo.customer.merged.v1","time":"2026-06-01T12:00:00Z","intuitentityid":"7","intuitaccountid":"2"}]'
    events:
      - {id: e1, tenant: "1", kind: invoice, object: "7", version: "2026-06-01T12:00:00Z"}
      - {id: e2, tenant: "2", kind: customer, object: "7", version: none}
  - body: '{"eventNotifications":[{"realmId":"1","dataChangeEvent":{"entities":[{"name":"Bill","id":"7","operation":"Update","lastUpdated":"2026-06-01T12:00:00Z"},{"name":"Invoice","id":"8","operation":"Emailed","lastUpdated":"2026-06-01T12:00:00Z"}]}},{"realmId":"2","dataChangeEvent":{"entities":[{"name":"Bill","id":"7","operation":"Delete","lastUpdated":"2026-06-01T12:00:00Z"}]}}]}'
    events:
      - {type: Bill.Update, tenant: "1", object: "7"}
      - {type: Invoice.Emailed, tenant: "1", object: "8", version: none}
      - {type: Bill.Delete, tenant: "2", object: "7"}
  - body: '{"eventNotifications":[{"realmId":"1","dataChangeEvent":{"entities":[{"name":"Bill","id":"7","operation":"Update","lastUpdated":"2026-06-01T12:00:00Z"},{"name":"Bill","id":"7","operation":"Update","lastUpdated":"2026-06-01T12:00:00Z"},{"name":"Vendor","id":"3","operation":"Merge","lastUpdated":"2026-06-01T12:00:00Z","deletedId":"4"}]}}]}'
    events:
      - {id: delivery-0, object: "7", version: "2026-06-01T12:00:00Z"}
      - {id: delivery-1, object: "7", version: "2026-06-01T12:00:00Z"}
      - {id: "Vendor/3/Merge/2026-06-01T12:00:00Z/4", kind: vendor, object: "3", version: none}
sources:
  - intuit/QuickBooks-V3-Java-SDK WebhooksService.java and WebhooksCloudEvents.java
  - IntuitDeveloper/SampleApp-Webhooks-Java-Cloudevents README.md, for the CloudEvents and their ID
  - https://developer.intuit.com/app/developer/qbo/docs/develop/webhooks/best-practices, for the deadline and the retries
  - https://developer.intuit.com/app/developer/qbo/docs/develop/webhooks/configure-webhooks, for the operations
  - hookdeck/webhook-skills skills/quickbooks-webhooks, second-hand, for the types of CloudEvents other than a creation, and a merge's deletedId
