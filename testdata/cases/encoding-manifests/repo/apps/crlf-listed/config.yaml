apiVersion: v1
kind: ConfigMap
metadata:
  name: crlf-listed
  namespace: default
data:
  word: café
  text: |
    one
    two
