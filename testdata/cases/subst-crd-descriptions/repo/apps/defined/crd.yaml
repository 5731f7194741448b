apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.defined.example.com
spec:
  group: defined.example.com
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
              description: Defaults to ${REGION}, ${ZONE:=a} or $(NODE), but not $${ESCAPED}.
