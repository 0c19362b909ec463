# Made from the chart by scripts/render-base.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: downscaler
  namespace: "downscaler"
  labels:
    app.kubernetes.io/name: downscaler
    app.kubernetes.io/instance: downscaler
    app.kubernetes.io/component: downscaler
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: downscaler
  namespace: "downscaler"
  labels:
    app.kubernetes.io/name: downscaler
    app.kubernetes.io/instance: downscaler
    app.kubernetes.io/component: downscaler
data:
  INCLUDE_RESOURCES: deployments,statefulsets
---
# The daemon fills it. The chart makes it, so that it goes away with the installation.
apiVersion: v1
kind: ConfigMap
metadata:
  name: downscaler-settings
  namespace: "downscaler"
  labels:
    app.kubernetes.io/name: downscaler
    app.kubernetes.io/instance: downscaler
    app.kubernetes.io/component: downscaler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: downscaler
    app.kubernetes.io/instance: downscaler
    app.kubernetes.io/name: downscaler
  name: downscaler
rules:
  - {apiGroups: ["apps"], resources: ["deployments"], verbs: [get, list, watch, patch]}
  - {apiGroups: ["apps"], resources: ["statefulsets"], verbs: [get, list, watch, patch]}
  - {apiGroups: ["autoscaling"], resources: ["horizontalpodautoscalers"], verbs: [get, list, watch, patch]}
  - {apiGroups: ["keda.sh"], resources: ["scaledobjects"], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [downscaler-status], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list, watch]}
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: downscaler
    app.kubernetes.io/instance: downscaler
    app.kubernetes.io/name: downscaler
  name: downscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: downscaler}
subjects: [{kind: ServiceAccount, name: downscaler, namespace: "downscaler"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: downscaler-control
  namespace: "downscaler"
  labels:
    app.kubernetes.io/name: downscaler
    app.kubernetes.io/instance: downscaler
    app.kubernetes.io/component: downscaler
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [downscaler-control], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [downscaler-settings], verbs: [get, list, watch, patch]}
  # To learn which Deployment it runs in, and to report a rejected file there.
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: downscaler-control
  namespace: "downscaler"
  labels:
    app.kubernetes.io/name: downscaler
    app.kubernetes.io/instance: downscaler
    app.kubernetes.io/component: downscaler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: downscaler-control}
subjects: [{kind: ServiceAccount, name: downscaler, namespace: "downscaler"}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: downscaler
  namespace: "downscaler"
  labels:
    app.kubernetes.io/name: downscaler
    app.kubernetes.io/instance: downscaler
    app.kubernetes.io/component: downscaler
  annotations:
    downscaler/exclude: "true"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: downscaler
      app.kubernetes.io/instance: downscaler
  template:
    metadata:
      labels:
        app.kubernetes.io/component: downscaler
        app.kubernetes.io/instance: downscaler
        app.kubernetes.io/name: downscaler
    spec:
      serviceAccountName: downscaler
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: downscaler
          image: "downscaler:0.2.0"
          imagePullPolicy: IfNotPresent
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            limits:
              memory: 192Mi
            requests:
              cpu: 10m
              memory: 48Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          args: []
          envFrom: [{configMapRef: {name: downscaler}}]
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8085}
          livenessProbe: {"httpGet":{"path":"/healthz","port":"health"},"timeoutSeconds":5}
          readinessProbe: {"httpGet":{"path":"/readyz","port":"health"},"timeoutSeconds":5}
