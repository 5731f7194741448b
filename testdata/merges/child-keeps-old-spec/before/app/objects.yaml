apiVersion: v1
kind: ConfigMap
metadata:
  name: size
  namespace: default
data:
  value: ${SIZE}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: default
data:
  value: one
