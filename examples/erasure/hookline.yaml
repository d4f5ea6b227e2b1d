sources:
  billing:
    provider: stripe
    secrets: [whsec_practice]
