# Every pod, ready or not: the StatefulSets' names, and what Prometheus scrapes.
apiVersion: v1
kind: Service
metadata: {{- include "hookline.metadata" (list . "pods") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "hookline.selector" . | nindent 4 }}
  ports: [{name: admin, port: 8081, targetPort: admin}]
{{- if .Values.roles.ingress.enabled }}
---
apiVersion: v1
kind: Service
metadata: {{- include "hookline.metadata" (list . "ingress") | nindent 2 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "hookline.roleSelector" (list . "ingress") | nindent 4 }}
  ports: [{name: webhooks, port: {{ ternary 443 80 (hasKey (.Values.config.ingress | default dict) "tls") }}, targetPort: webhooks}]
{{- end }}
{{- if .Values.roles.console.enabled }}
---
apiVersion: v1
kind: Service
metadata: {{- include "hookline.metadata" (list . "console") | nindent 2 }}
spec:
  selector: {{- include "hookline.roleSelector" (list . "console") | nindent 4 }}
  ports: [{name: admin, port: 8081, targetPort: admin}]
  # The console is most needed when Kafka is down, whether or not it is ready.
  publishNotReadyAddresses: true
{{- end }}
