apiVersion: v1
kind: ConfigMap
metadata:
  name: bom-listed
  namespace: default
data:
  word: café
  text: |
    one
    two
