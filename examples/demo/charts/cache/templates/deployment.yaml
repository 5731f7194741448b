apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      containers:
        - name: cache
          image: {{ .Values.image }}:{{ .Chart.AppVersion }}
          ports:
            - containerPort: {{ .Values.port }}
          resources:
            limits:
              memory: {{ .Values.memory }}
