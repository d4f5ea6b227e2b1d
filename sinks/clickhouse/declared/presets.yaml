# The ready-made tables. Where a provider has moved a field, the places are joined by "or".

stripe.customers:
  row: object
  types: [customer.created, customer.updated, customer.deleted]
  columns:
    email: {field: "json:data.object.email", type: String}
    name: {field: "json:data.object.name", type: String}
    phone: {field: "json:data.object.phone", type: String}
    description: {field: "json:data.object.description", type: String}
    country: {field: "json:data.object.address.country", type: String}
    currency: {field: "json:data.object.currency", type: String}
    balance: {field: "json:data.object.balance", type: Int64}
    delinquent: {field: "json:data.object.delinquent", type: Bool}
    created: {field: "json:data.object.created", type: DateTime}
    livemode: {field: "json:data.object.livemode", type: Bool}
    metadata: {field: "json:data.object.metadata", type: JSON}

stripe.subscriptions:
  row: object
  types: ["customer.subscription.*"]
  columns:
    customer: {field: "json:data.object.customer", type: String}
    status: {field: "json:data.object.status", type: String}
    collection_method: {field: "json:data.object.collection_method", type: String}
    currency: {field: "json:data.object.currency or json:data.object.items.data.0.price.currency", type: String}
    price: {field: "json:data.object.items.data.0.price.id or json:data.object.plan.id", type: String}
    prices: {field: "json:data.object.items.data.*.price.id", type: Array(String)}
    quantity: {field: "json:data.object.quantity or json:data.object.items.data.0.quantity", type: Int64}
    unit_amount: {field: "json:data.object.items.data.0.price.unit_amount or json:data.object.plan.amount", type: Int64}
    billing_interval: {field: "json:data.object.items.data.0.price.recurring.interval or json:data.object.plan.interval", type: String}
    billing_interval_count: {field: "json:data.object.items.data.0.price.recurring.interval_count or json:data.object.plan.interval_count", type: Int64}
    current_period_start: {field: "json:data.object.current_period_start or json:data.object.items.data.0.current_period_start", type: DateTime}
    current_period_end: {field: "json:data.object.current_period_end or json:data.object.items.data.0.current_period_end", type: DateTime}
    cancel_at_period_end: {field: "json:data.object.cancel_at_period_end", type: Bool}
    cancel_at: {field: "json:data.object.cancel_at", type: DateTime}
    canceled_at: {field: "json:data.object.canceled_at", type: DateTime}
    ended_at: {field: "json:data.object.ended_at", type: DateTime}
    trial_end: {field: "json:data.object.trial_end", type: DateTime}
    latest_invoice: {field: "json:data.object.latest_invoice", type: String}
    created: {field: "json:data.object.created", type: DateTime}
    livemode: {field: "json:data.object.livemode", type: Bool}
    metadata: {field: "json:data.object.metadata", type: JSON}

# invoice.upcoming is left out, because it is about an invoice that does not exist yet.
stripe.invoices:
  row: object
  types: [invoice.created, invoice.updated, invoice.deleted, "invoice.finaliz*", invoice.marked_uncollectible,
    invoice.overdue, invoice.overpaid, invoice.paid, "invoice.payment_*", invoice.sent,
    invoice.voided, invoice.will_be_due]
  columns:
    customer: {field: "json:data.object.customer", type: String}
    subscription: {field: "json:data.object.subscription or json:data.object.parent.subscription_details.subscription", type: String}
    number: {field: "json:data.object.number", type: String}
    status: {field: "json:data.object.status", type: String}
    billing_reason: {field: "json:data.object.billing_reason", type: String}
    collection_method: {field: "json:data.object.collection_method", type: String}
    currency: {field: "json:data.object.currency", type: String}
    subtotal: {field: "json:data.object.subtotal", type: Int64}
    total: {field: "json:data.object.total", type: Int64}
    amount_due: {field: "json:data.object.amount_due", type: Int64}
    amount_paid: {field: "json:data.object.amount_paid", type: Int64}
    amount_remaining: {field: "json:data.object.amount_remaining", type: Int64}
    attempt_count: {field: "json:data.object.attempt_count", type: Int64}
    period_start: {field: "json:data.object.period_start", type: DateTime}
    period_end: {field: "json:data.object.period_end", type: DateTime}
    due_date: {field: "json:data.object.due_date", type: DateTime}
    paid_at: {field: "json:data.object.status_transitions.paid_at", type: DateTime}
    created: {field: "json:data.object.created", type: DateTime}
    livemode: {field: "json:data.object.livemode", type: Bool}
    metadata: {field: "json:data.object.metadata", type: JSON}

stripe.charges:
  row: object
  types: [charge.captured, charge.expired, charge.failed, charge.pending, charge.refunded,
    charge.succeeded, charge.updated]
  columns:
    customer: {field: "json:data.object.customer", type: String}
    payment_intent: {field: "json:data.object.payment_intent", type: String}
    status: {field: "json:data.object.status", type: String}
    currency: {field: "json:data.object.currency", type: String}
    amount: {field: "json:data.object.amount", type: Int64}
    amount_captured: {field: "json:data.object.amount_captured", type: Int64}
    amount_refunded: {field: "json:data.object.amount_refunded", type: Int64}
    paid: {field: "json:data.object.paid", type: Bool}
    captured: {field: "json:data.object.captured", type: Bool}
    refunded: {field: "json:data.object.refunded", type: Bool}
    disputed: {field: "json:data.object.disputed", type: Bool}
    failure_code: {field: "json:data.object.failure_code", type: String}
    payment_method_type: {field: "json:data.object.payment_method_details.type", type: String}
    card_brand: {field: "json:data.object.payment_method_details.card.brand", type: String}
    description: {field: "json:data.object.description", type: String}
    created: {field: "json:data.object.created", type: DateTime}
    livemode: {field: "json:data.object.livemode", type: Bool}
    metadata: {field: "json:data.object.metadata", type: JSON}

# Some currencies have three decimal places.
shopify.orders:
  row: object
  types: [orders/create, orders/updated, orders/paid, orders/cancelled, orders/fulfilled,
    orders/partially_fulfilled, orders/delete, orders/snapshot]
  columns:
    name: {field: "json:name", type: String}
    customer: {field: "json:customer.id", type: Int64}
    email: {field: "json:email", type: String}
    financial_status: {field: "json:financial_status", type: String}
    fulfillment_status: {field: "json:fulfillment_status", type: String}
    currency: {field: "json:currency", type: String}
    subtotal_price: {field: "json:subtotal_price", type: "Decimal(18, 3)"}
    total_discounts: {field: "json:total_discounts", type: "Decimal(18, 3)"}
    total_tax: {field: "json:total_tax", type: "Decimal(18, 3)"}
    total_price: {field: "json:total_price", type: "Decimal(18, 3)"}
    current_total_price: {field: "json:current_total_price", type: "Decimal(18, 3)"}
    skus: {field: "json:line_items.*.sku", type: Array(String)}
    quantities: {field: "json:line_items.*.quantity", type: Array(Int64)}
    shipping_country: {field: "json:shipping_address.country_code", type: String}
    tags: {field: "json:tags", type: String}
    test: {field: "json:test", type: Bool}
    cancel_reason: {field: "json:cancel_reason", type: String}
    created_at: {field: "json:created_at", type: DateTime}
    updated_at: {field: "json:updated_at", type: DateTime}
    cancelled_at: {field: "json:cancelled_at", type: DateTime}
    closed_at: {field: "json:closed_at", type: DateTime}

github.pull_requests:
  row: object
  types: ["pull_request.*"]
  columns:
    repository: {field: "json:repository.full_name", type: String}
    number: {field: "json:pull_request.number", type: Int64}
    title: {field: "json:pull_request.title", type: String}
    author: {field: "json:pull_request.user.login", type: String}
    state: {field: "json:pull_request.state", type: String}
    draft: {field: "json:pull_request.draft", type: Bool}
    merged: {field: "json:pull_request.merged", type: Bool}
    base: {field: "json:pull_request.base.ref", type: String}
    head: {field: "json:pull_request.head.ref", type: String}
    head_sha: {field: "json:pull_request.head.sha", type: String}
    labels: {field: "json:pull_request.labels.*.name", type: Array(String)}
    commits: {field: "json:pull_request.commits", type: Int64}
    additions: {field: "json:pull_request.additions", type: Int64}
    deletions: {field: "json:pull_request.deletions", type: Int64}
    changed_files: {field: "json:pull_request.changed_files", type: Int64}
    url: {field: "json:pull_request.html_url", type: String}
    created_at: {field: "json:pull_request.created_at", type: DateTime}
    updated_at: {field: "json:pull_request.updated_at", type: DateTime}
    closed_at: {field: "json:pull_request.closed_at", type: DateTime}
    merged_at: {field: "json:pull_request.merged_at", type: DateTime}

github.workflow_jobs:
  row: object
  types: ["workflow_job.*"]
  columns:
    repository: {field: "json:repository.full_name", type: String}
    workflow: {field: "json:workflow_job.workflow_name", type: String}
    name: {field: "json:workflow_job.name", type: String}
    run_id: {field: "json:workflow_job.run_id", type: Int64}
    run_attempt: {field: "json:workflow_job.run_attempt", type: Int64}
    status: {field: "json:workflow_job.status", type: String}
    conclusion: {field: "json:workflow_job.conclusion", type: String}
    head_branch: {field: "json:workflow_job.head_branch", type: String}
    head_sha: {field: "json:workflow_job.head_sha", type: String}
    labels: {field: "json:workflow_job.labels", type: Array(String)}
    runner_name: {field: "json:workflow_job.runner_name", type: String}
    url: {field: "json:workflow_job.html_url", type: String}
    created_at: {field: "json:workflow_job.created_at", type: DateTime}
    started_at: {field: "json:workflow_job.started_at", type: DateTime}
    completed_at: {field: "json:workflow_job.completed_at", type: DateTime}

sendgrid.events:
  row: event
  columns:
    email: {field: "json:email", type: String}
    timestamp: {field: "json:timestamp", type: DateTime}
    categories: {field: "json:category", type: Array(String)}
    reason: {field: "json:reason", type: String}
    status: {field: "json:status", type: String}
    response: {field: "json:response", type: String}
    bounce_type: {field: "json:type", type: String}
    bounce_classification: {field: "json:bounce_classification", type: String}
    attempt: {field: "json:attempt", type: Int64}
    url: {field: "json:url", type: String}
    user_agent: {field: "json:useragent", type: String}
    machine_open: {field: "json:sg_machine_open", type: Bool}
