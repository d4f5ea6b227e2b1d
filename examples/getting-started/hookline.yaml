sources:
  billing:
    provider: stripe
    secret_files: [stripe.secret]

processors:
  app:
    sources: [billing]
    types: [invoice.paid, invoice.payment_failed]
    # Call the app even for an event that arrives after a newer one about the same invoice.
    on_stale: deliver
    # Give up within seconds, so that you can watch it happen. Remove this line for real work.
    retry: {attempts: 3, initial: 500ms, max: 2s, outage_grace: 0s}
    http:
      url: http://127.0.0.1:3000/
