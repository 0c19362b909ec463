apiVersion: v2
name: downscaler
description: Puts Kubernetes workloads to sleep on a schedule, and wakes them at the right size
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.23.0-0"
