{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "hookline.metadata" (list $ "pods") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "hookline.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 8080}]
      {{- with .webhooksFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- /* A rule with no sources would let everyone in. */}}
    {{- with .adminFrom }}
    - ports: [{port: 8081}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
  {{- with .egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
