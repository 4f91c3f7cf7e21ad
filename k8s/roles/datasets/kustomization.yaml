resources: [../../role]
nameSuffix: -datasets
labels:
  - pairs: { app.kubernetes.io/component: datasets }
    includeSelectors: true
