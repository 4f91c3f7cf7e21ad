resources: [../../role]
nameSuffix: -alerts
labels:
  - pairs: { app.kubernetes.io/component: alerts }
    includeSelectors: true
