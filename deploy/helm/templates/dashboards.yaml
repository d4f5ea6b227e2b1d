{{- if .Values.grafanaDashboards.enabled }}
# The sidecar of Grafana's own chart loads the ConfigMaps that have these labels.
apiVersion: v1
kind: ConfigMap
metadata: {{- merge (include "hookline.metadata" (list . "dashboards") | fromYaml) (pick .Values.grafanaDashboards "labels") | toYaml | nindent 2 }}
data: {{- (.Files.Glob "dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
