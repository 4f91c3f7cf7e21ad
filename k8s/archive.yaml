apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: heatbalance-archive
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 10Gi }
