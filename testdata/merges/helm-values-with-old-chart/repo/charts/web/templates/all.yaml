apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  value: {{ .Values.value }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: extra
data:
  value: one
