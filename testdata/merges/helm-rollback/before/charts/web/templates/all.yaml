apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels:
      app: {{ .Values.value }}
  template:
    metadata:
      labels:
        app: {{ .Values.value }}
    spec:
      containers:
        - name: main
          image: registry.example.com/web:1.0
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  storageClassName: slow
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
