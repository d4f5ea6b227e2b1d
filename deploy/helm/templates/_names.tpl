{{/* 40 characters leave room for a role and a StatefulSet's revision hash in a label's 63. */}}
{{- define "hookline.name" -}}
{{- ternary .Release.Name (printf "%s-hookline" .Release.Name) (contains "hookline" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{- define "hookline.selector" -}}
app.kubernetes.io/name: hookline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "hookline.labels" -}}
{{ include "hookline.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
{{- end -}}

{{/* These two take a list of the root and a role's name. */}}
{{- define "hookline.roleSelector" -}}
{{ include "hookline.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "hookline.metadata" -}}
name: {{ include "hookline.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "hookline.labels" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end -}}
