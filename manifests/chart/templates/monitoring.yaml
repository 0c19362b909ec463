{{- $name := include "downscaler.fullname" . }}
{{- $labels := include "downscaler.labels" . | fromYaml }}
{{- if and .Values.podMonitor.enabled .Values.metrics.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Values.podMonitor.namespace | default .Release.Namespace | quote }}
  labels: {{- merge dict (.Values.podMonitor.labels | default dict) (.Values.podMonitor.additionalLabels | default dict) $labels | toYaml | nindent 4 }}
spec:
  namespaceSelector: {matchNames: [{{ .Release.Namespace | quote }}]}
  selector:
    matchLabels: {{- include "downscaler.selector" . | nindent 6 }}
  podMetricsEndpoints:
    # The namespace label is the workloads', not the daemon's.
    - port: metrics
      honorLabels: true
      {{- range $key := list "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
      {{- with get $.Values.podMonitor $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge dict .Values.prometheusRule.labels $labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- if .Values.prometheusRule.notices }}
{{- $notices := .Files.Get "files/notices.yaml" | trimPrefix "groups:\n" }}
{{- with (.Values.portal).host }}
{{- $notices | replace "downscaler.example.com" . | nindent 2 }}
{{- else }}
{{- regexReplaceAll " *portal: .*\n" $notices "" | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-grafana
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge dict .Values.dashboard.labels $labels | toYaml | nindent 4 }}
data:
  downscaler.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
