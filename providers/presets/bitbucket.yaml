title: Bitbucket
secret: The webhook's secret
notes: >-
  This preset is for Bitbucket Cloud and Data Center. The ID and the type are headers, and are not signed. Cloud tries twice more after a 5xx, and does not say
  when, or that a retry keeps its ID. Pushes, approvals and Data Center's events are facts.
deadline: 10s
retry_window: 1h
retry_window_published: false
auth: {type: hmac, header: X-Hub-Signature, prefix: sha256=}
handshakes:
  - {when: {"header:X-Event-Key": "diagnostics:ping"}, signed: false}
headers: [X-Hook-Uuid, X-Attempt-Number, X-Event-Time]
id: header:X-Request-Uuid or header:X-Request-Id
type: header:X-Event-Key
object: json:repository.uuid or json:repository.id or json:new.id
object_kind: text:repo
cases:
  - types: ["pullrequest:comment_deleted"]
    object: json:comment.id
    object_kind: text:pullrequest_comment
    version: time(json:comment.updated_on)
    stage: deleted
  - types: ["pullrequest:comment_*"]
    object: json:comment.id
    object_kind: text:pullrequest_comment
    version: time(json:comment.updated_on)
  - types: ["pullrequest:created", "pullrequest:updated", "pullrequest:fulfilled", "pullrequest:rejected"]
    object: json:repository.uuid + json:pullrequest.id
    object_kind: text:pullrequest
    version: time(json:pullrequest.updated_on)
  - types: ["pullrequest:*"]
    object: json:repository.uuid + json:pullrequest.id
    object_kind: text:pullrequest
  - types: ["issue:created", "issue:updated"]
    object: json:repository.uuid + json:issue.id
    object_kind: text:issue
    version: time(json:issue.updated_on)
  - types: ["issue:*"]
    object: json:repository.uuid + json:issue.id
    object_kind: text:issue
  - types: ["repo:commit_status_*"]
    object: json:commit_status.links.commit.href | after_last:/ + json:repository.uuid + json:commit_status.key
    object_kind: text:commit_status
    version: time(json:commit_status.updated_on)
  - types: ["pr:*"]
    object: json:pullRequest.toRef.repository.id + json:pullRequest.id
    object_kind: text:pullrequest
sample:
  type: "repo:push"
  headers: {X-Request-Uuid: $id, X-Event-Key: $type, X-Attempt-Number: "1", User-Agent: Bitbucket-Webhooks/2.0}
  body: '{"repository":{"uuid":"$object","full_name":"example/shop"},"actor":{"display_name":"Example"},"push":{"changes":[{"new":{"type":"branch","name":"main"}}]}}'
checked: vector
vectors:
  - from: Atlassian's example for testing a signature
    secret: It's a Secret to Everybody
    headers: {X-Hub-Signature: sha256=a4771c39fbe90f317c7824e83ddef3caae9cb3d976c214ace1f2937e133263c9}
    body: Hello World!
examples:
  - headers: {X-Request-Uuid: r1, X-Event-Key: "pullrequest:fulfilled"}
    body: '{"repository":{"uuid":"R"},"pullrequest":{"id":4,"updated_on":"2026-06-01T12:00:00.000000+00:00"}}'
    events: [{id: r1, kind: pullrequest, object: R/4, version: "2026-06-01T12:00:00Z"}]
  - headers: {X-Request-Uuid: r2, X-Event-Key: "pullrequest:approved"}
    body: '{"repository":{"uuid":"R"},"pullrequest":{"id":4,"updated_on":"2026-06-01T12:00:00.000000+00:00"}}'
    events: [{kind: pullrequest, object: R/4, version: none}]
  - headers: {X-Request-Uuid: r3, X-Event-Key: "repo:commit_status_updated"}
    body: '{"repository":{"uuid":"R"},"commit_status":{"key":"ci","updated_on":"2026-06-01T12:00:00Z","links":{"commit":{"href":"https://example.com/commit/abc"}}}}'
    events: [{object: abc/R/ci, version: "2026-06-01T12:00:00Z"}]
  - headers: {X-Request-Id: r4, X-Event-Key: "pr:merged"}
    body: '{"pullRequest":{"id":4,"toRef":{"repository":{"id":9}}}}'
    events: [{id: r4, kind: pullrequest, object: 9/4}]
sources:
  - https://support.atlassian.com/bitbucket-cloud/docs/manage-webhooks/
  - https://support.atlassian.com/bitbucket-cloud/docs/event-payloads/, for Cloud's ID, type and retries
  - https://confluence.atlassian.com/bitbucketserver089/event-payload-1236435931.html, for Data Center's ID and type
  - hookdeck/webhook-samples providers/bitbucket, which are captured requests
  - go-playground/webhooks testdata/bitbucket and testdata/bitbucket-server
