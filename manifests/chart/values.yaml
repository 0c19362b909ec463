image:
  # Build the image with scripts/image or the Dockerfile, and push it to a registry of yours.
  repository: downscaler
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Flags, such as "--default-uptime=Mon-Fri 07:30-20:30 Europe/Berlin". The two lists are joined.
arguments: []
extraArguments: []

# The kinds to scale; RBAC follows. --include-resources among the arguments, or INCLUDE_RESOURCES in
# extraConfig or extraEnv, takes its place.
includedResources: [deployments, statefulsets]
# Kinds of your own, as for --kinds-file: {resource, field, down}.
kinds: []
# Calendars for `holidays`, by name: --set-file calendars.office=office.ics. A change needs no restart.
calendars: {}

# Patterns. kube-system is protected in any case.
excludedNamespaces: []
# Look after only these namespaces, with Roles and nothing cluster-wide.
constrainedNamespaces: []
# With no constrainedNamespaces: only the release's own namespace.
constrainedDownscaler: false

# Variables, as a templated string of `NAME: value` lines.
extraConfig: ""
configMapName: ""
configMap: {name: "", extraConfig: ""}  # The same two, by GoKubeDownscaler's names.
extraEnv: []
forceRestartOnConfigChange: true

# More than one turns leader election on.
replicaCount: 1

# After `helm uninstall`, a Job wakes everything and removes the saved state.
restoreOnUninstall: true

serviceAccount: {create: true, name: "", annotations: {}}
rbac: {create: true, extraRules: []}
nameOverride: ""
fullnameOverride: ""

metrics: {enabled: true}
podMonitor: {enabled: false, interval: 60s, labels: {}}
prometheusRule: {enabled: false, labels: {}}
# A ConfigMap for Grafana's sidecar.
dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}

healthProbes: {enabled: true}
# Each takes the place of the built-in probe.
startupProbe: {}
livenessProbe: {}
readinessProbe: {}

# Enough for 100,000 workloads before the limit; see docs/performance.md.
resources:
  requests: {cpu: 10m, memory: 48Mi}
  limits: {memory: 192Mi}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  seccompProfile: {type: RuntimeDefault}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
