version: 1
clusters:
  - path: deploy
    appliedAs:
      namespace: shop
      targetNamespace: shop
      postBuild:
        substitute:
          REGION: eu
