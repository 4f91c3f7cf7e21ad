resources: [../../role]
nameSuffix: -calculator
labels:
  - pairs: { app.kubernetes.io/component: calculator }
    includeSelectors: true
