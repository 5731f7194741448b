apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
images:
  - name: registry.example.com/shop/web
    newTag: 2.4.1
configMapGenerator:
  - name: web
    literals:
      - PUBLIC_URL=https://${DOMAIN}
      - CACHE_ADDRESS=cache:6379
