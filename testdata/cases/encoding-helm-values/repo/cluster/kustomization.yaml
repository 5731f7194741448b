apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: default
resources:
  - releases.yaml
generatorOptions:
  disableNameSuffixHash: true
configMapGenerator:
  - name: bom
    files:
      - values.yaml=values/bom.yaml
  - name: crlf
    files:
      - values.yaml=values/crlf.yaml
  - name: utf16le
    files:
      - values.yaml=values/utf16le.yaml
  - name: utf16be
    files:
      - values.yaml=values/utf16be.yaml
secretGenerator:
  - name: bom
    files:
      - values.yaml=values/bom.yaml
  - name: crlf
    files:
      - values.yaml=values/crlf.yaml
  - name: utf16le
    files:
      - values.yaml=values/utf16le.yaml
  - name: utf16be
    files:
      - values.yaml=values/utf16be.yaml
