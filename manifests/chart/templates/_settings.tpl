{{/* The variables of the ConfigMap, as JSON. */}}
{{- define "downscaler.variables" -}}
{{- $variables := dict "INCLUDE_RESOURCES" (join "," .Values.includedResources) }}
{{- with .Values.excludedNamespaces }}{{ $_ := set $variables "EXCLUDE_NAMESPACES" (join "," .) }}{{ end }}
{{- with .Values.constrainedNamespaces | default (ternary (list .Release.Namespace) list .Values.constrainedDownscaler) }}
{{- $_ := set $variables "NAMESPACE" (join "," .) }}
{{- end }}
{{- range $text := list .Values.extraConfig .Values.configMap.extraConfig }}
{{- $extra := tpl ($text | default "") $ | fromYaml }}
{{- with $extra.Error }}{{ fail (printf "extraConfig must be lines of NAME: value; %s" .) }}{{ end }}
{{- range $name, $value := $extra }}{{ $_ := set $variables $name (toString $value) }}{{ end }}
{{- end }}
{{- toJson $variables }}
{{- end }}

{{/* The daemon's arguments, as JSON. */}}
{{- define "downscaler.arguments" -}}
{{- $arguments := concat (.Values.arguments | default list) (.Values.extraArguments | default list) }}
{{- if gt (int .Values.replicaCount) 1 }}{{ $arguments = append $arguments "--leader-election" }}{{ end }}
{{- if not .Values.metrics.enabled }}{{ $arguments = append $arguments "--metrics=false" }}{{ end }}
{{- if .Values.kinds }}{{ $arguments = append $arguments "--kinds-file=/etc/downscaler/kinds.yaml" }}{{ end }}
{{- range $name, $_ := .Values.calendars }}
{{- $arguments = append $arguments (printf "--calendar=%s=/etc/downscaler/%s.ics" $name $name) }}
{{- end }}
{{- toJson ($arguments | default list) }}
{{- end }}

{{/* What the daemon will read for a setting, wherever it was given. Takes (list $ flag variable). */}}
{{- define "downscaler.setting" -}}
{{- $root := first . }}
{{- $flag := index . 1 }}
{{- $variable := last . }}
{{- $value := get (include "downscaler.variables" $root | fromJson) $variable }}
{{- range $root.Values.extraEnv }}{{ if eq .name $variable }}{{ $value = .value | default "" }}{{ end }}{{ end }}
{{- $previous := "" }}
{{- range include "downscaler.arguments" $root | fromJsonArray }}
{{- if hasPrefix (printf "%s=" $flag) . }}{{ $value = trimPrefix (printf "%s=" $flag) . }}{{ end }}
{{- if eq $previous $flag }}{{ $value = . }}{{ end }}
{{- $previous = . }}
{{- end }}
{{- $value | lower | nospace }}
{{- end }}

{{/* The files under /etc/downscaler, as YAML. */}}
{{- define "downscaler.files" -}}
{{- with .Values.kinds }}
kinds.yaml: {{ toYaml . | quote }}
{{- end }}
{{- range $name, $content := .Values.calendars }}
{{ $name }}.ics: {{ toJson $content }}
{{- end }}
{{- end }}
