apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "downscaler.configMap" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "downscaler.labels" . | nindent 4 }}
data: {{- include "downscaler.variables" . | fromJson | toYaml | nindent 2 }}
{{- with include "downscaler.files" . }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "downscaler.fullname" $ }}-files
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "downscaler.labels" $ | nindent 4 }}
data: {{- . | trim | nindent 2 }}
{{- end }}
