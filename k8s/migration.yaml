apiVersion: batch/v1
kind: Job
metadata:
  name: heatbalance-migration
spec:
  # A job cannot be changed, so it must be gone before the next release is applied.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: { app.kubernetes.io/component: migration }
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: heatbalance
          image: heatbalance
          args: [migrate]
          envFrom:
            - secretRef: { name: heatbalance-servers }
          resources:
            requests: { cpu: 100m, memory: 64Mi }
            limits: { memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
