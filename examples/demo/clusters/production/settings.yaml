apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: flux-system
data:
  DOMAIN: shop.example.com
  WEB_REPLICAS: "3"
  CACHE_MEMORY: 256Mi
