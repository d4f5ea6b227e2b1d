# docs/kubernetes.md explains these.

image:
  repository: hookline
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# hookline.yaml, as docs/configuration.md describes it. Write each secret as ${NAME}.
# The chart sets the listeners' addresses and the spool.
config:
  log: {format: json}
  # See docs/tracing.md. The OTEL_* variables work too, under env.
  # tracing: {endpoint: "http://otel-collector.monitoring:4318", sample_ratio: 0.1}

# The text of your own preset files, by name.
presets: {}

# For every pod. Each role and the migration take the same three keys, for themselves alone.
existingSecrets: [] # Secrets whose keys become variables
secretFiles: [] # Secrets that are mounted at /etc/hookline-secrets/<name>
env: []

serviceAccountName: ""

# Each role also takes podAnnotations, podLabels, nodeSelector, tolerations, affinity,
# topologySpreadConstraints and priorityClassName.
roles:
  ingress:
    enabled: true
    replicas: 2
    resources:
      requests: {cpu: 250m, memory: 256Mi}
      limits: {memory: 1536Mi} # bodies and events that wait for Kafka take up to 256 MiB each
    # The spool gets four fifths of it.
    volume: {size: 5Gi, storageClass: ""}
    # How long load balancers need to stop sending to a pod that is ending.
    shutdownDelaySeconds: 15
    # How long such a pod then waits for Kafka to take its spool.
    drainTimeoutSeconds: 600
    autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 10, cpuPercent: 70}
  processors:
    enabled: true
    replicas: 2
    resources:
      requests: {cpu: 250m, memory: 512Mi}
      limits: {memory: 2Gi}
    # A cache: without it, a pod reads its partitions' state from Kafka again.
    volume: {size: 10Gi, storageClass: ""}
    # Above the longest handler timeout by a minute.
    terminationGracePeriodSeconds: 90
    autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 12, cpuPercent: 70}
    # Scales by unread events for each replica. metadata is added to KEDA's Kafka triggers.
    keda: {enabled: false, minReplicas: 2, maxReplicas: 12, lag: 5000, authenticationRef: "", metadata: {}}
  # Replicas share the shards, one for each 12 partitions. More stand by. The memory limit is for one
  # shard: multiply it by as many as a pod can come to own.
  sink:
    enabled: true
    replicas: 1
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1Gi}
  # One replica of each of these two is active. More stand by.
  reconciler:
    enabled: true
    replicas: 1
    resources:
      requests: {cpu: 20m, memory: 128Mi}
      limits: {memory: 1Gi}
  alerts:
    enabled: true
    replicas: 1
    resources:
      requests: {cpu: 20m, memory: 128Mi}
      limits: {memory: 512Mi}
  console:
    enabled: true
    replicas: 1
    resources:
      requests: {cpu: 20m, memory: 128Mi}
      limits: {memory: 1Gi}

# Runs `hookline migrate` before each install and upgrade.
migration:
  enabled: true
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}

# The Service for the webhook port.
service: {type: ClusterIP, annotations: {}}

# An Ingress for /webhooks, and for nothing else.
ingress: {enabled: false, className: "", host: "", tlsSecret: "", annotations: {}}

networkPolicy:
  enabled: true
  webhooksFrom: [] # empty is everywhere
  adminFrom: # the console and the metrics
    - podSelector: {}
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  egress: [] # empty is everywhere; with rules, allow DNS too

serviceMonitor: {enabled: false, interval: 30s, labels: {}, tlsConfig: {}}
prometheusRule: {enabled: false, labels: {}}
grafanaDashboards: {enabled: false, labels: {grafana_dashboard: "1"}}
