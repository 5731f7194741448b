apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - objects.yaml
patches:
  - patch: |
      - op: add
        path: /metadata/labels
        value: {patched: "yes"}
    target: {}
