resources: [../../role]
nameSuffix: -dispatcher
labels:
  - pairs: { app.kubernetes.io/component: dispatcher }
    includeSelectors: true
