title: Mailchimp Marketing
secret: A long random text that you add to the URL as `?token=` or `?secret=`, or the webhook's signing secret
notes: >-
  This preset is for audience webhooks, not for Mailchimp Transactional. A token in the URL signs nothing.
deadline: 10s
retry_window: 75m
auth:
  type: token
  in: query:token
  or:
    - {type: token, in: "query:secret"}
    - {type: hmac, header: X-Mailchimp-Signature, prefix: v1=, timestamp: "signature:t=", signed: "{timestamp}.{body}"}
handshakes:
  - {method: GET, signed: false}
  - {method: HEAD, signed: false}
# There is no event ID, and the body holds the time of the event.
id: body
type: form:type
# The address is the one name that every event about a contact has.
object: form:data[list_id] + form:data[email] or form:data[new_email]
object_kind: text:member
cases:
  - types: [subscribe, unsubscribe, cleaned]
    version: time(form:fired_at)
    facet: text:status
  - types: [profile]
    version: time(form:fired_at)
    facet: text:profile
  - types: [campaign]
    object: form:data[id]
    object_kind: text:campaign
sample:
  type: subscribe
  content_type: application/x-www-form-urlencoded
  body: type=$type&fired_at=$time&data%5Bid%5D=$id&data%5Blist_id%5D=a6b5da1054&data%5Bemail%5D=$object%40example.com
checked: docs
examples:
  - headers: {Content-Type: application/x-www-form-urlencoded}
    body: type=unsubscribe&fired_at=2026-06-01+12%3A00%3A00&data%5Blist_id%5D=l1&data%5Bemail%5D=ada%40example.com
    events: [{type: unsubscribe, kind: member, version: "2026-06-01T12:00:00Z"}]
  - headers: {Content-Type: application/x-www-form-urlencoded}
    body: type=campaign&fired_at=2026-06-01+12%3A00%3A00&data%5Bid%5D=c1&data%5Blist_id%5D=l1
    events: [{kind: campaign, object: c1, version: none}]
sources:
  - mailchimp/fern-marketing-api-docs fern/docs/pages/api-concepts/webhooks.mdx, for the signature, the body, the deadline and the retries
  - mailchimp/fern-marketing-api-docs fern/.well-known/agent-skills/subscribe-to-webhooks/SKILL.md, which says that a delivery has no ID
  - https://mailchimp.com/developer/marketing/guides/sync-audience-data-webhooks/
  - hookdeck/webhook-skills skills/mailchimp-webhooks, second-hand, for the check of the URL and the events other than subscribe and unsubscribe
