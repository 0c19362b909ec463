{{- $name := include "downscaler.fullname" . }}
{{- if and .Values.restoreOnUninstall .Values.rbac.create }}
{{- /* After the daemon is deleted, so that it cannot put anything back to sleep. */}}
{{- include "downscaler.restore" (dict "root" . "name" (printf "%s-restore" $name) "hook" "post-delete" "allKinds" true
  "settings" (include "downscaler.settings" . | fromJson) "arguments" (list "--all-kinds")) }}
{{- end }}

{{- $narrowing := include "downscaler.narrowing" . }}
{{- if and $narrowing .Values.restoreOnUpgrade .Values.rbac.create }}
{{- $job := printf "%s-dropped" $name }}
{{- include "downscaler.restore" (dict "root" . "name" $job "hook" "post-upgrade" "allKinds" false
  "settings" (fromJson $narrowing).settings "arguments" (list "--all-kinds=false" (printf "--leave-to=%s/%s" .Release.Namespace $name))) }}
{{- /* It reads the new daemon's settings, to leave asleep what that will wake. */}}
{{- $metadata := dict "name" (printf "%s-settings" $job) "namespace" .Release.Namespace
  "annotations" (dict "helm.sh/hook" "post-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- toYaml $metadata | nindent 2 }}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [list]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "downscaler.configMap" . }}, {{ $name }}-files, downscaler-settings], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $metadata.name }}}
subjects: [{kind: ServiceAccount, name: {{ $job }}, namespace: {{ .Release.Namespace | quote }}}]
{{- end }}
