sources:
  billing:
    provider: stripe
    secrets: [whsec_practice]

processors:
  payments:
    types: [invoice.paid]
    on_stale: deliver
    postgres:
      url: "${DATABASE_URL}"
      sql: INSERT INTO payments (invoice, amount) VALUES ($1, $2)
      args:
        - "{{ event.object_id }}"
        - "{{ event.payload.data.object.amount_paid }}"

  announce:
    types: [invoice.paid]
    # Stripe's amounts are in cents, so this selects payments of 100.00 or more.
    filter: event.payload.data.object.amount_paid >= 10000
    on_stale: deliver
    http:
      url: "${SLACK_WEBHOOK_URL}"
      body:
        text: "Invoice {{ event.payload.data.object.number }} is paid"
      # Slack answers 400 to a message that it will never take, so do not retry it.
      statuses: {permanent: [400]}
