apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  value: {{ .Values.value }}
{{- if eq .Values.value "two" }}
colour: red
{{- end }}
