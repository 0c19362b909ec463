# Cloud databases and node groups, for --kinds-file or the chart's value `kinds`. See docs/kinds.md.
kinds:
  # Crossplane's RDS instances. Use instancestates.rds.aws.m.upbound.io for the namespaced ones.
  - resource: instancestates.rds.aws.upbound.io
    scope: Cluster
    field: spec.forProvider.state
    down: stopped
    ready: {field: status.atProvider.state, equals: available}
  # Config Connector's Cloud SQL instances.
  - resource: sqlinstances.sql.cnrm.cloud.google.com
    field: spec.settings.activationPolicy
    down: NEVER
    up: ALWAYS
    ready: {condition: Ready}
  # Cluster API.
  - resource: machinedeployments.cluster.x-k8s.io
    field: spec.replicas
    default: 1
    ready: {condition: Available}
  # Karpenter adds no node to a pool whose limit is 0.
  - resource: nodepools.karpenter.sh
    scope: Cluster
    field: spec.limits.cpu
    down: "0"
