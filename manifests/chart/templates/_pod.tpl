{{/* What the daemon's pod and the restoring one have in common. Takes (list $ name-of-the-files-ConfigMap). */}}
{{- define "downscaler.pod" -}}
{{- $root := first . }}
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
{{- with get $root.Values $key }}
{{ toYaml (dict $key .) }}
{{- end }}
{{- end }}
securityContext: {{- toYaml $root.Values.podSecurityContext | nindent 2 }}
{{- if include "downscaler.files" $root }}
volumes: [{name: files, configMap: {name: {{ last . }}}}]
{{- end }}
{{- end }}

{{- define "downscaler.container" -}}
name: downscaler
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
env:
  - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  {{- with .Values.extraEnv }}{{ toYaml . | nindent 2 }}{{ end }}
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
{{- if include "downscaler.files" . }}
volumeMounts: [{name: files, mountPath: /etc/downscaler, readOnly: true}]
{{- end }}
{{- end }}
