# helm install hookline deploy/helm --values deploy/helm/example-values.yaml
existingSecrets: [hookline] # holds the four variables below
config:
  kafka:
    brokers: ["kafka:9092"]
  clickhouse:
    url: "${CLICKHOUSE_URL}"
  admin:
    token: "${HOOKLINE_ADMIN_TOKEN}"
    # For single sign-on, add this, and name the Secret that has OIDC_SECRET in roles.console.existingSecrets.
    # oidc: {issuer: "https://id.example.com", client_id: hookline, client_secret: "${OIDC_SECRET}", roles: {on-call: operator}}
  ingress:
    public_url: https://hooks.example.com
  sources:
    billing:
      provider: stripe
      secrets: ["${STRIPE_WEBHOOK_SECRET}"]
  processors:
    app:
      on_stale: deliver
      http: {url: "http://app:3000/stripe", secret: "${APP_SECRET}"}
ingress:
  enabled: true
  host: hooks.example.com
  tlsSecret: hooks-tls
