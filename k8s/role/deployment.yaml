apiVersion: apps/v1
kind: Deployment
metadata:
  name: heatbalance
spec:
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      # The pause before the stop, and 20 s for the process to finish its work.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      # They would define HEATBALANCE_… variables of their own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: {} }
      containers:
        - name: heatbalance
          image: heatbalance
          args: [serve, $(ROLE), --listen, "0.0.0.0:8080"]
          env:
            - name: ROLE
              valueFrom:
                fieldRef: { fieldPath: "metadata.labels['app.kubernetes.io/component']" }
            - name: HEATBALANCE_SECRET_KEY
              valueFrom:
                secretKeyRef: { name: heatbalance-keys, key: HEATBALANCE_SECRET_KEY }
          envFrom:
            - configMapRef: { name: heatbalance }
            - secretRef: { name: heatbalance-servers }
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Requests still come until every node has heard that the pod is leaving.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 768Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
