apiVersion: v1
kind: Namespace
metadata:
  name: downscaler
  labels:
    pod-security.kubernetes.io/enforce: restricted
