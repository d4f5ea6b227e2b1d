{{/* A pod's spec. It takes root, name, role (that name's values) and config (a Secret's name). */}}
{{- define "hookline.pod" -}}
{{- $values := .root.Values -}}
{{- $role := .role -}}
{{- $files := concat $values.secretFiles ($role.secretFiles | default list) | uniq -}}
{{- $scheme := ternary "HTTPS" "HTTP" (hasKey ($values.config.admin | default dict) "tls") -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with $values.serviceAccountName }}
serviceAccountName: {{ quote . }}
{{- end }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with pick $role "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{ toYaml . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
containers:
  - name: hookline
    image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default .root.Chart.AppVersion) | quote }}
    imagePullPolicy: {{ $values.image.pullPolicy }}
    # Here the config is found with no flag, also by `kubectl exec POD -- hookline status`.
    workingDir: /etc/hookline
    {{- if eq .name "migrate" }}
    args: [migrate]
    {{- else }}
    args: [serve, --roles, {{ .name }}, --data-dir, /var/lib/hookline]
    ports:
      - {name: admin, containerPort: 8081}
      {{- if eq .name "ingress" }}
      - {name: webhooks, containerPort: 8080}
      {{- end }}
    # /healthz does not depend on Kafka or ClickHouse, whose outage no restart would cure.
    livenessProbe:
      httpGet: {path: /healthz, port: admin, scheme: {{ $scheme }}}
      timeoutSeconds: 5
      failureThreshold: 6
    readinessProbe:
      httpGet: {path: /readyz, port: admin, scheme: {{ $scheme }}}
      periodSeconds: 2
      timeoutSeconds: 2
    {{- end }}
    env:
      {{- if dig "resources" "limits" "memory" "" $role }}
      - name: GOMEMLIMIT
        valueFrom:
          resourceFieldRef: {resource: limits.memory}
      {{- end }}
      {{- with concat $values.env ($role.env | default list) }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
    envFrom:
      {{- range concat $values.existingSecrets ($role.existingSecrets | default list) }}
      - secretRef: {name: {{ quote . }}}
      {{- end }}
    resources: {{- toYaml $role.resources | nindent 6 }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
      - {name: config, mountPath: /etc/hookline, readOnly: true}
      - {name: tmp, mountPath: /tmp}
      {{- if $role.volume }}
      - {name: data, mountPath: /var/lib/hookline}
      {{- end }}
      {{- range $i, $secret := $files }}
      - {name: secret-{{ $i }}, mountPath: /etc/hookline-secrets/{{ $secret }}, readOnly: true}
      {{- end }}
volumes:
  # Past some thousands of dead letters, their index moves here from memory.
  - {name: tmp, emptyDir: {}}
  - name: config
    secret: {secretName: {{ .config }}}
  {{- range $i, $secret := $files }}
  - name: secret-{{ $i }}
    secret: {secretName: {{ quote $secret }}}
  {{- end }}
{{- end -}}
