{{- $name := include "downscaler.fullname" . }}
{{- $settings := include "downscaler.settings" . | fromJson }}
{{- $env := prepend $settings.env (dict "name" "NODE_NAME" "valueFrom" (dict "fieldRef" (dict "fieldPath" "spec.nodeName"))) }}
{{- if (.Values.activator).enabled }}
{{- range $variable, $field := dict "POD_IP" "status.podIP" "POD_UID" "metadata.uid" }}
{{- $env = prepend $env (dict "name" $variable "valueFrom" (dict "fieldRef" (dict "fieldPath" $field))) }}
{{- end }}
{{- end }}
{{- $pod := dict "root" . "env" $env "volumes" .Values.extraVolumes "mounts" .Values.extraVolumeMounts "files" (ternary "" (printf "%s-files" $name) (empty (include "downscaler.files" .))) }}
{{- $healthPort := include "downscaler.setting" (list $settings "--health-port" "") | default "8081" | int }}
{{- $metricsPort := include "downscaler.setting" (list $settings "--metrics-port" "") | default "8085" | int }}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
{{- if .Values.forceRestartOnConfigChange }}
{{- $_ := set $annotations "checksum/config" (print (include "downscaler.variables" .) (toJson .Values.kinds) | sha256sum) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "downscaler.labels" . | nindent 4 }}
  annotations:
    downscaler/exclude: "true"
spec:
  replicas: {{ .Values.replicaCount }}
  {{- if not (kindIs "invalid" .Values.revisionHistoryLimit) }}
  revisionHistoryLimit: {{ .Values.revisionHistoryLimit }}
  {{- end }}
  selector:
    matchLabels: {{- include "downscaler.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "downscaler.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "downscaler.serviceAccount" . }}
      {{- include "downscaler.pod" $pod | trim | nindent 6 }}
      containers:
        - {{ include "downscaler.container" $pod | indent 10 | trim }}
          args: {{ include "downscaler.arguments" . }}
          envFrom: [{configMapRef: {name: {{ include "downscaler.configMap" . }}}}]
          ports:
            {{- if $healthPort }}
            - {name: health, containerPort: {{ $healthPort }}}
            {{- end }}
            {{- if and .Values.metrics.enabled $metricsPort }}
            - {name: metrics, containerPort: {{ $metricsPort }}}
            {{- end }}
          {{- range $probe, $path := dict "startupProbe" "/healthz" "livenessProbe" "/healthz" "readinessProbe" "/readyz" }}
          {{- $tuning := get ($.Values.healthProbes | default dict) $probe | default dict }}
          {{- if get $.Values $probe }}
          {{ $probe }}: {{ get $.Values $probe | toJson }}
          {{- else if and $tuning.enabled $healthPort $.Values.healthProbes.enabled }}
          {{ $probe }}: {{ set (omit $tuning "enabled") "httpGet" (dict "path" $path "port" "health") | toJson }}
          {{- end }}
          {{- end }}
