{{- if (.Values.activator).enabled }}
{{- $activator := .Values.activator }}
{{- $name := include "downscaler.fullname" . }}
{{- $ports := toString $activator.ports | nospace | splitList "-" }}
{{- if $activator.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "downscaler.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "downscaler.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: health}, {port: metrics}]
    # All ports, since a network plugin without endPort would admit only the first of a range. No others are open.
    - from: {{ $activator.networkPolicy.from | default list | toJson }}
{{- end }}
{{- if $activator.admissionPolicy }}
{{- if semverCompare "<1.30-0" .Capabilities.KubeVersion.Version }}
{{- fail "the activator's admission policy needs Kubernetes 1.30. Without it the account may write any EndpointSlice; to accept that, set activator.admissionPolicy=false" }}
{{- end }}
{{- $policy := printf "%s-slices.%s" $name .Release.Namespace }}
{{- $account := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "downscaler.serviceAccount" .) }}
---
# Whoever may write slices can steer a proxy past NetworkPolicies (CVE-2021-25740).
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $policy }}
  labels: {{- include "downscaler.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [discovery.k8s.io], apiVersions: [v1], resources: [endpointslices], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - {name: the-downscaler, expression: {{ printf "request.userInfo.username == %s" (toJson $account) | toJson }}}
  validations:
    {{- range $object := list "object" "oldObject" }}
    - message: the downscaler may write only its own slices
      expression: >-
        {{ $object }} == null || (
        {{ $object }}.metadata.?labels[?'endpointslice.kubernetes.io/managed-by'].orValue('') == 'downscaler' &&
        {{ $object }}.metadata.?labels[?'downscaler/instance'].orValue('') == {{ toJson $.Release.Namespace }} &&
        {{ $object }}.metadata.name == {{ $object }}.metadata.?labels[?'kubernetes.io/service-name'].orValue('') + '-downscaler')
    {{- end }}
    - message: a slice of the downscaler's leads to one address, on the activator's ports
      expression: >-
        object == null || (object.addressType != 'FQDN' && size(object.endpoints) == 1 &&
        size(object.endpoints[0].addresses) == 1 &&
        object.ports.all(one, one.port >= {{ first $ports }} && one.port <= {{ last $ports }}))
    {{- with $activator.podCIDRs }}
    {{- if semverCompare "<1.31-0" $.Capabilities.KubeVersion.Version }}
    {{- fail "activator.podCIDRs needs Kubernetes 1.31, where admission policies can compare addresses; leave it empty" }}
    {{- end }}
    - message: a slice of the downscaler's leads to a pod's address
      expression: >-
        object == null || {{ toJson . }}.exists(range, cidr(range).containsIP(object.endpoints[0].addresses[0]))
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels: {{- include "downscaler.labels" . | nindent 4 }}
spec: {policyName: {{ $policy }}, validationActions: [Deny]}
{{- end }}
{{- end }}
