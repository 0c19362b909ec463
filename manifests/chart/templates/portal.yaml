{{- if (.Values.portal).enabled }}
{{- $portal := .Values.portal }}
{{- if not $portal.proxy }}{{ fail "portal.proxy is missing; in place of --reuse-values, use --reset-then-reuse-values" }}{{ end }}
{{- $name := include "downscaler.portalName" . }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" (include "downscaler.portalLabels" . | fromYaml) }}
{{- $settings := include "downscaler.settings" . | fromJson }}
{{- $arguments := list "ui" "--behind-proxy" "--port=8090" (printf "--daemon=%s/%s" .Release.Namespace (include "downscaler.fullname" .)) }}
{{- $namespaces := include "downscaler.list" (list $settings "--namespace" "NAMESPACE") | fromJsonArray }}
{{- $arguments = append $arguments (ternary "--all-namespaces" (printf "--namespace=%s" (join "," $namespaces)) (empty $namespaces)) }}
{{- with $portal.host }}{{ $arguments = append $arguments (printf "--allowed-host=%s" .) }}{{ end }}
{{- $proxyArguments := concat (list "--http-address=0.0.0.0:4180" "--upstream=http://127.0.0.1:8090/" "--api-route=^/api/" "--skip-auth-route=GET=^/readyz$" "--skip-provider-button" "--cookie-refresh=1h" "--cookie-expire=8h" "--exclude-logging-path=/readyz,/ping") ($portal.proxy.arguments | default list) }}
{{- if not (or $portal.proxy.arguments $portal.proxy.existingSecret) }}
{{- fail "the portal needs an identity provider: set portal.proxy.arguments and portal.proxy.existingSecret, as in docs/portal.md" }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- merge (dict "annotations" (dict "downscaler/exclude" "true")) $metadata | toYaml | nindent 2 }}
spec:
  replicas: {{ $portal.replicaCount }}
  selector:
    matchLabels: {{- toYaml $metadata.labels | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (deepCopy $metadata.labels) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "downscaler.pod" (dict "root" . "volumes" $portal.proxy.volumes) | trim | nindent 6 }}
      containers:
        - {{ include "downscaler.container" (dict "root" . "resources" $portal.resources) | indent 10 | trim }}
          args: {{ concat $arguments ($portal.arguments | default list) | toJson }}
        - name: oauth2-proxy
          image: {{ $portal.proxy.image | quote }}
          args: {{ toJson $proxyArguments }}
          {{- with $portal.proxy.existingSecret }}
          envFrom: [{secretRef: {name: {{ quote . }}}}]
          {{- end }}
          {{- with $portal.proxy.volumeMounts }}
          volumeMounts: {{ toJson . }}
          {{- end }}
          ports: [{name: http, containerPort: 4180}]
          livenessProbe: {httpGet: {path: /ping, port: http}}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources: {{ toJson $portal.proxy.resources }}
          securityContext: {{ toJson .Values.securityContext }}
---
apiVersion: v1
kind: Service
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector: {{- toYaml $metadata.labels | nindent 4 }}
  ports: [{name: http, port: 80, targetPort: http}]
{{- if ($portal.httpRoute).enabled }}
{{- if not $portal.httpRoute.parentRefs }}{{ fail "portal.httpRoute needs parentRefs, which names your Gateway" }}{{ end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {{- merge (dict "annotations" ($portal.httpRoute.annotations | default dict)) $metadata | toYaml | nindent 2 }}
spec:
  parentRefs: {{ toJson $portal.httpRoute.parentRefs }}
  hostnames: [{{ required "portal.httpRoute needs portal.host" $portal.host | quote }}]
  rules: [{backendRefs: [{name: {{ $name }}, port: 80}]}]
{{- end }}
{{- if $portal.ingress.enabled }}
{{- $host := required "portal.ingress needs portal.host" $portal.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- merge (dict "annotations" (merge (dict "downscaler/exclude" "true") ($portal.ingress.annotations | default dict))) $metadata | toYaml | nindent 2 }}
spec:
  {{- with $portal.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $portal.ingress.tlsSecretName }}
  tls: [{hosts: [{{ quote $host }}], secretName: {{ quote . }}}]
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: {{ $name }}, port: {name: http}}}}]
{{- end }}
{{- end }}
