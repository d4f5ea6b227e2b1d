sources:
  billing:
    provider: stripe
    secrets: [whsec_practice]

clickhouse:
  tables:
    subscriptions:
      types: ["customer.subscription.*"]
      # One row for each subscription. With `row: event`, there would be one for each event.
      row: object
      columns:
        customer: {field: "json:data.object.customer", type: String}
        status: {field: "json:data.object.status", type: String}
