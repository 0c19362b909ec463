{{- define "downscaler.name" -}}
{{- .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Leaves room for the suffixes below. */}}
{{- define "downscaler.fullname" -}}
{{- $name := include "downscaler.name" . }}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $joined | trunc 54 | trimSuffix "-" }}
{{- end }}

{{- define "downscaler.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (ternary (include "downscaler.fullname" .) "default" .Values.serviceAccount.create) }}
{{- end }}

{{- define "downscaler.configMap" -}}
{{- .Values.configMapName | default .Values.configMap.name | default (include "downscaler.fullname" .) }}
{{- end }}

{{- define "downscaler.selector" -}}
app.kubernetes.io/name: {{ include "downscaler.name" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{/* The commands find the daemon by its component label. */}}
{{- define "downscaler.labels" -}}
{{ include "downscaler.selector" . }}
app.kubernetes.io/component: downscaler
{{- end }}
