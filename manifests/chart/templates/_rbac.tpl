{{/*
The least that the included kinds need, in a Role or a ClusterRole alike. Takes (dict root settings allKinds restores
onlyDropped), the last for a Job that wakes only what those settings no longer include.
*/}}
{{- define "downscaler.rules" -}}
{{- $groups := .root.Files.Get "files/groups.yaml" | fromYaml }}
{{- $included := include "downscaler.included" (list .root .settings) | fromJsonArray }}
{{- /* An autoscaler is restored with its target, whichever of the two was dropped. */}}
{{- $onlyRead := ternary (without $included "horizontalpodautoscalers" "scaledobjects") list (not (empty .onlyDropped)) }}
{{- if .allKinds }}{{ $included = concat $included (keys $groups | sortAlpha) }}{{ end }}
{{- $written := concat $included (list "horizontalpodautoscalers" "scaledobjects") }}
{{- if has "cronjobs" $included }}{{ $written = append $written "jobs" }}{{ end }}
{{- /* KEDA can leave a target at zero, which we then have to raise. */}}
{{- if has "scaledobjects" $included }}{{ $written = concat $written (list "deployments" "statefulsets" "rollouts") }}{{ end }}
{{- range $name := uniq $written }}
{{- $parts := splitn "." 2 (regexReplaceAll "^aws[en]lb" $name "") }}
{{- if not (or $parts._1 (hasKey $groups $parts._0)) }}
{{- fail (printf "%s is not a known plural; write one of your own with its group, like widgets.example.com" $name) }}
{{- end }}
- {apiGroups: [{{ $parts._1 | default (get $groups $parts._0) | quote }}], resources: [{{ $parts._0 | quote }}], verbs: [get, list, watch{{ if not (has $name $onlyRead) }}, patch{{ end }}]}
{{- end }}
{{- if has "horizontalpodautoscalers" $included }}
- {apiGroups: [apps], resources: [deployments, statefulsets, replicasets], verbs: [list, watch]}
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list, watch]}
{{- end }}
{{- /* Only its StatefulSet shows whether a Zalando database deletes volumes. */}}
{{- if has "postgresqls" $included }}
- {apiGroups: [apps], resources: [statefulsets], verbs: [list, watch]}
{{- end }}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
{{- if ne (include "downscaler.setting" (list .settings "--pod-force-uptime" "") | lower) "false" }}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
{{- else if and (not .restores) (include "downscaler.setting" (list .settings "--activator-address" "")) }}
- {apiGroups: [""], resources: [pods], verbs: [list]}
{{- end }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- /* A server-side apply is the one way to create that a rule can limit to a name. */}}
- {apiGroups: [""], resources: [configmaps], resourceNames: [downscaler-status], verbs: [get, list, {{ ternary "patch, delete" "watch, create, patch" (not (empty .restores)) }}]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
{{- /* To find the workloads that the API server calls. A Role cannot grant this. */}}
{{- if not (or .restores (include "downscaler.setting" (list .settings "--namespace" "NAMESPACE"))) }}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list, watch]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
{{- /* To record which nodes went away, and to find the daemon's own node group. */}}
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
{{- end }}
{{- if not .restores }}
- {apiGroups: [""], resources: [services], verbs: [list, watch]}
{{- /* For wake-on-job and overtime. */}}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list, watch]}
{{- end }}
{{- if or .onlyDropped (include "downscaler.setting" (list .settings "--activator-address" "")) }}
{{- if .restores }}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, delete]}
{{- else if (.root.Values.activator).enabled }}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch, create, update, delete]}
{{- /* OpenShift asks for this where an address is a pod's. */}}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices/restricted], verbs: [create]}
{{- if ne (include "downscaler.setting" (list .settings "--activator-honor-network-policies" "") | lower) "false" }}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
{{- end }}
{{- end }}
{{- end }}
{{- with .root.Values.rbac.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Gives an account the rules, cluster-wide or in each namespace. Takes that and (name account annotations). */}}
{{- define "downscaler.grant" -}}
{{- $namespaces := include "downscaler.list" (list .settings "--namespace" "NAMESPACE") | fromJsonArray }}
{{- $role := ternary "ClusterRole" "Role" (empty $namespaces) }}
{{- range $namespace := $namespaces | default (list "") }}
{{- $metadata := dict "name" $.name "labels" (include "downscaler.labels" $.root | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- with $.annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- include "downscaler.rules" $ | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ $.name }}}
subjects: [{kind: ServiceAccount, name: {{ $.account }}, namespace: {{ $.root.Release.Namespace | quote }}}]
{{- end }}
{{- end }}
