resources: [../../role]
nameSuffix: -accounts
labels:
  - pairs: { app.kubernetes.io/component: accounts }
    includeSelectors: true
patches:
  # It registers the administrator's token.
  - target: { kind: Deployment }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: HEATBALANCE_ADMIN_TOKEN
          valueFrom:
            secretKeyRef: { name: heatbalance-keys, key: HEATBALANCE_ADMIN_TOKEN }
