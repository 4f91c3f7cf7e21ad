resources: [../../role]
nameSuffix: -runs
labels:
  - pairs: { app.kubernetes.io/component: runs }
    includeSelectors: true
