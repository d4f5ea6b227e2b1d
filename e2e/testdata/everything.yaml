image: {pullSecrets: [pull]}
secretFiles: [kafka-ca]
env: [{name: GOGC, value: "200"}]
config:
  admin:
    tls: {cert_file: a, key_file: b}
  processors:
    ledger: {on_stale: skip, go: {}}
roles:
  ingress:
    autoscaling: {enabled: true}
    existingSecrets: [providers]
    secretFiles: [kafka-ca, listener]
    volume: {storageClass: fast}
    podLabels: {team: payments}
    podAnnotations: {owner: payments}
    nodeSelector: {pool: edge}
    tolerations: [{key: edge, operator: Exists}]
  processors:
    keda: {enabled: true, authenticationRef: kafka, metadata: {tls: enable}}
  sink:
    topologySpreadConstraints: [{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}]
ingress: {className: nginx, annotations: {nginx.ingress.kubernetes.io/proxy-body-size: 32m}}
networkPolicy:
  webhooksFrom: [{ipBlock: {cidr: 10.0.0.0/8}}]
  egress: [{ports: [{port: 9092}]}]
serviceMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, labels: {release: prometheus}}
grafanaDashboards: {enabled: true}
