{{- /*
Runs after the daemon and its rights are deleted, so that the daemon cannot put anything back to sleep.
It therefore brings an account and settings of its own.
*/}}
{{- if and .Values.restoreOnUninstall .Values.rbac.create }}
{{- $name := printf "%s-restore" (include "downscaler.fullname" .) }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "annotations" $hook }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- toYaml $metadata | nindent 2 }}
{{- include "downscaler.grant" (dict "root" . "name" $name "account" $name "annotations" $hook) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- toYaml $metadata | nindent 2 }}
data:
  {{- include "downscaler.variables" . | fromJson | toYaml | nindent 2 }}
  {{- /* No calendars: restoring needs none, and every key here also becomes a variable. */}}
  {{- with .Values.kinds }}
  kinds.yaml: {{ toYaml . | quote }}
  {{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  annotations: {{- merge (dict "helm.sh/hook-weight" "1" "downscaler/exclude" "true") $hook | toYaml | nindent 4 }}
spec:
  backoffLimit: 3
  template:
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "downscaler.pod" (list . $name) | trim | nindent 6 }}
      containers:
        - {{ include "downscaler.container" . | indent 10 | trim }}
          args: {{ prepend (include "downscaler.arguments" . | fromJsonArray) "restore" | toJson }}
          envFrom: [{configMapRef: {name: {{ $name }}}}]
{{- end }}
