# For the `condition` of a chart that depends on this one. It has no effect here.
enabled: true

image:
  # The published chart names the published image. From a clone, build one with scripts/image, and push it.
  repository: downscaler
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
  args: []  # As `arguments`.
imagePullSecrets: []

# Flags, such as "--default-uptime=Mon-Fri 07:30-20:30 Europe/Berlin". The two lists are joined.
arguments: []
extraArguments: []

# Named schedules and rules by label, as in docs/policy.md, or --set-file policy=policy.yaml. A change needs no restart.
policy: {}

# The kinds to scale; RBAC follows. --include-resources among the arguments, or INCLUDE_RESOURCES in
# extraConfig or extraEnv, takes its place.
includedResources: [deployments, statefulsets]
# Kinds of your own, as for --kinds-file: {resource, field, down or default}.
kinds: []
# Calendars for `holidays`, by name: --set-file calendars.office=office.ics. A change needs no restart.
calendars: {}

# Answers for sleeping Services, for wake-on-request and wake-on-click; see docs/activity.md. It turns leader election on.
activator:
  enabled: false
  ports: 20000-29999
  # AWS's IP targets and GKE's NEGs need it; it breaks Istio's ambient mode.
  targetRef: false
  # Limits the account to our own slices. It needs Kubernetes 1.30.
  admissionPolicy: true
  # Also limits it to these addresses. It needs Kubernetes 1.31.
  podCIDRs: []
  # Refuses a pod that the NetworkPolicies of the Service's pods would refuse. Turn it off if your network plugin has
  # policies of its own.
  honorNetworkPolicies: true
  # Who may call those ports, as NetworkPolicy peers. Empty is everyone.
  networkPolicy: {enabled: true, from: []}

# A web page for people without kubectl, behind an oauth2-proxy sidecar; see docs/portal.md.
portal:
  enabled: false
  host: ""  # The name in its URL.
  arguments: []  # More flags of `downscaler ui`, such as --user-prefix or --cpu-price.
  replicaCount: 1
  resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {memory: 256Mi}}
  proxy:
    image: quay.io/oauth2-proxy/oauth2-proxy:v7.15.2
    arguments: []  # For your identity provider.
    existingSecret: ""  # With OAUTH2_PROXY_CLIENT_ID, OAUTH2_PROXY_CLIENT_SECRET and OAUTH2_PROXY_COOKIE_SECRET.
    resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 128Mi}}
    volumes: []
    volumeMounts: []
  ingress: {enabled: false, className: "", annotations: {}, tlsSecretName: ""}
  # In place of the Ingress. parentRefs names your Gateway, like [{name: edge, namespace: infra}].
  httpRoute: {enabled: false, parentRefs: [], annotations: {}}
  # Limits the account to the annotations of a wake or a sleep. It needs Kubernetes 1.30.
  admissionPolicy: true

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
# For the daemon, such as the Secret with --prometheus-token-file.
extraVolumes: []
extraVolumeMounts: []
forceRestartOnConfigChange: true

# More than one turns leader election on.
replicaCount: 1
revisionHistoryLimit:

# After `helm uninstall`, a Job wakes everything and removes the saved state.
restoreOnUninstall: true
# After a `helm upgrade` that drops kinds or namespaces, a Job wakes those. Under Argo CD it runs after every sync.
restoreOnUpgrade: true

# The classes that nobody serves, which sleeping Ingresses and Gateways name.
deployExtraResources:
  ingressClass:  # By default, where ingresses are included cluster-wide.
  gatewayClass: false

serviceAccount: {create: true, name: "", annotations: {}}
rbac:
  create: true
  extraRules: []
  # Who may read the ConfigMaps downscaler-settings, which has the policy, and downscaler-control. Teams need neither.
  settingsReaders: []
nameOverride: ""
fullnameOverride: ""

metrics: {enabled: true}
# What really slept, in one ConfigMap a month. They stay after an uninstall.
ledger: {enabled: true}
podMonitor:
  enabled: false
  namespace: ""  # The release's.
  labels: {}
  additionalLabels: {}  # The same, by GoKubeDownscaler's name.
  interval: 60s
  scrapeTimeout: ""
  relabelings: []
  metricRelabelings: []
# notices adds NamespaceSleepsSoon and NamespaceWokeLate. Route them first, as in manifests/alertmanager.example.yaml.
prometheusRule: {enabled: false, labels: {}, notices: false}
# A ConfigMap for Grafana's sidecar.
dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}

# Each also takes failureThreshold, successThreshold, initialDelaySeconds and periodSeconds.
healthProbes:
  enabled: true
  startupProbe: {enabled: false, timeoutSeconds: 5}
  livenessProbe: {enabled: true, timeoutSeconds: 5}
  readinessProbe: {enabled: true, timeoutSeconds: 5}
# Each takes the place of the built-in probe.
startupProbe: {}
livenessProbe: {}
readinessProbe: {}

# Enough for 100,000 workloads before the limit; see docs/performance.md.
resources:
  requests: {cpu: 10m, memory: 48Mi}
  limits: {memory: 192Mi}

# With no user, so that OpenShift can choose one. Elsewhere it is the image's, 1000.
podSecurityContext:
  runAsNonRoot: true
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

# GoKubeDownscaler's. There is no webhook, and a compliance policy that is switched on fails the install.
webhookController: {}
annotationsCompliance: {}
