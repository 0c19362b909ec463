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

{{/* The daemon knows its portal by this suffix, and never scales it. */}}
{{- define "downscaler.portalName" -}}
{{ include "downscaler.fullname" . }}-portal
{{- end }}

{{- define "downscaler.portalLabels" -}}
app.kubernetes.io/name: {{ include "downscaler.name" . | trunc 56 }}-portal
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/component: portal
{{- end }}

{{/* Empty for an object that another release, or a person, has made. Takes (list $ apiVersion kind name [namespace]). */}}
{{- define "downscaler.isOursToMake" -}}
{{- $release := (first .).Release }}
{{- $present := lookup (index . 1) (index . 2) (index (append . "") 4) (index . 3) }}
{{- $owner := dig "metadata" "annotations" dict $present }}
{{- if or (not $present) (and (eq (get $owner "meta.helm.sh/release-name") $release.Name) (eq (get $owner "meta.helm.sh/release-namespace") $release.Namespace)) }}yes{{ end }}
{{- end }}
