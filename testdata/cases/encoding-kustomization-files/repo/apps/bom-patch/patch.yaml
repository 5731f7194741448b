apiVersion: v1
kind: ConfigMap
metadata:
  name: bom-patch
  namespace: default
data:
  word: café
  text: |
    one
    two
