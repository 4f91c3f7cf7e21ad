resources: [../../role]
nameSuffix: -ingest
labels:
  - pairs: { app.kubernetes.io/component: ingest }
    includeSelectors: true
