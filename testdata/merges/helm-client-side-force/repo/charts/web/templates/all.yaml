apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  {{- if eq .Values.value "two" }}
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: main
          image: registry.example.com/web:1.0
