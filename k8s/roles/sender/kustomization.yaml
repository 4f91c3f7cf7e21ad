resources: [../../role]
nameSuffix: -sender
labels:
  - pairs: { app.kubernetes.io/component: sender }
    includeSelectors: true
patches:
  # Every sender extends the same archive. No fsGroup, since that would make its files writable.
  - target: { kind: Deployment }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: { name: archive, mountPath: /archive }
      - op: add
        path: /spec/template/spec/volumes/-
        value: { name: archive, persistentVolumeClaim: { claimName: heatbalance-archive } }
