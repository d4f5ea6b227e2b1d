sources:
  billing: &stripe
    provider: stripe
    secrets: ["${STRIPE_WEBHOOK_SECRET}"]
  # A copy of the source for your test events. Remove it after the switch.
  rehearsal: *stripe

processors:
  app:
    # The app gets every event, late ones too, as it does today.
    on_stale: deliver
    http:
      url: http://127.0.0.1:3000/stripe
      sign: provider
