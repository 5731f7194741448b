apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: ${WEB_REPLICAS}
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: registry.example.com/shop/web
          envFrom:
            - configMapRef:
                name: web
          ports:
            - name: http
              containerPort: 8080
