apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: default
spec:
  selector:
    matchLabels:
      app: ${value}
  template:
    metadata:
      labels:
        app: ${value}
    spec:
      containers:
        - name: main
          image: registry.example.com/web:1.0
