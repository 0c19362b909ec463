apiVersion: v2
name: downscaler
description: Puts Kubernetes workloads to sleep on a schedule, and wakes them at the right size
type: application
# The program, the image and the packages take their version from here.
version: &version 0.2.0
appVersion: *version
kubeVersion: ">=1.23.0-0"
