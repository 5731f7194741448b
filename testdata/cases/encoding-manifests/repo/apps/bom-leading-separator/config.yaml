---
apiVersion: v1
kind: ConfigMap
metadata:
  name: bom-leading-separator
  namespace: default
data:
  word: café
  text: |
    one
    two
