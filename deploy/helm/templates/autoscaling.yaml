{{- $release := include "hookline.name" . }}
{{- range $name, $role := .Values.roles }}
{{- if and $role.enabled (dig "autoscaling" "enabled" false $role) }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "hookline.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ $release }}-{{ $name }}}
  minReplicas: {{ $role.autoscaling.minReplicas }}
  maxReplicas: {{ $role.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $role.autoscaling.cpuPercent }}}
  behavior:
    # Each pod that leaves hands over partitions, or drains a spool.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{type: Pods, value: 1, periodSeconds: 300}]
{{- end }}
{{- end }}

{{- $keda := .Values.roles.processors.keda }}
{{- if and .Values.roles.processors.enabled $keda.enabled }}
{{- $prefix := dig "kafka" "topic_prefix" "hookline" .Values.config }}
{{- $brokers := join "," .Values.config.kafka.brokers }}
{{- if contains "${" (print $brokers $prefix) }}
  {{- fail "roles.processors.keda needs config.kafka.brokers and topic_prefix written out: KEDA does not expand variables" }}
{{- end }}
{{- $served := list }}
{{- range $name, $processor := .Values.config.processors }}
  {{- if not (hasKey $processor "go") }}{{ $served = append $served $name }}{{ end }}
{{- end }}
{{- if not $served }}
  {{- fail "roles.processors.keda needs a processor with an http or kafka handler in config.processors" }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "hookline.metadata" (list . "processors") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ $release }}-processors}
  minReplicaCount: {{ $keda.minReplicas }}
  maxReplicaCount: {{ $keda.maxReplicas }}
  triggers:
    {{- range $served }}
    - type: kafka
      metadata: {{- merge (deepCopy $keda.metadata) (dict "bootstrapServers" $brokers "topic" (print $prefix ".events") "consumerGroup" (print $prefix ".processor." .) "lagThreshold" (int $keda.lag | toString) "excludePersistentLag" "true") | toYaml | nindent 8 }}
      {{- with $keda.authenticationRef }}
      authenticationRef: {name: {{ quote . }}}
      {{- end }}
    {{- end }}
{{- end }}
