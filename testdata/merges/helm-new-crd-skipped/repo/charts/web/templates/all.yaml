apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  value: {{ .Values.value }}
---
apiVersion: example.com/v1
kind: Widget
metadata:
  name: main
  namespace: default
