apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - objects.yaml
patches:
  - patch: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: file-blank-a
        namespace: default
        labels:
          patched: "yes"
    target:
      name: ""
