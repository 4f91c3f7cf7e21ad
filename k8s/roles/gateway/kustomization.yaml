resources: [../../role]
nameSuffix: -gateway
labels:
  - pairs: { app.kubernetes.io/component: gateway }
    includeSelectors: true
patches:
  # It talks to no server.
  - target: { kind: Deployment }
    patch: |
      - { op: remove, path: /spec/template/spec/containers/0/envFrom/1 }
