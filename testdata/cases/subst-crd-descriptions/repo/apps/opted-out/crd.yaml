apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.opted-out.example.com
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
spec:
  group: opted-out.example.com
  names:
    kind: Widget
    plural: widgets
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            address:
              type: string
              description: Where to listen, such as ${POD_IP}.
