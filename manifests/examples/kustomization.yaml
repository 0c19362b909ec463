apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespace.yaml, plain.yaml, hpa-to-zero.yaml, hpa-to-one.yaml]
