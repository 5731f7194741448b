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
  name: hook
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
data:
  value: one
