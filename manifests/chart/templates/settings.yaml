{{- $name := printf "%s-readers" (include "downscaler.fullname" .) }}
{{- if include "downscaler.isOursToMake" (list . "v1" "ConfigMap" "downscaler-settings" .Release.Namespace) }}
---
# The daemon fills it. The chart makes it, so that it goes away with the installation.
apiVersion: v1
kind: ConfigMap
metadata:
  name: downscaler-settings
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "downscaler.labels" . | nindent 4 }}
{{- end }}
{{- if and .Values.rbac.create .Values.rbac.settingsReaders }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "downscaler.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [downscaler-settings, downscaler-control], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "downscaler.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: {{ toJson .Values.rbac.settingsReaders }}
{{- end }}
