apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  value: {{ .Values.value }}
---
apiVersion: v1
kind: Secret
metadata:
  name: fresh
stringData:
  password: {{ randAlpha 16 }}
---
{{- $old := lookup "v1" "Secret" .Release.Namespace "kept" }}
apiVersion: v1
kind: Secret
metadata:
  name: kept
stringData:
  password: {{ if $old }}{{ $old.data.password | b64dec }}{{ else }}{{ randAlpha 16 }}{{ end }}
