apiVersion: v1
kind: ConfigMap
metadata:
  name: bom-scanned
  namespace: default
data:
  word: café
  text: |
    one
    two
