# A base for an overlay of your own, with the image, the public address and an ingress.
# It needs the three servers and two secrets: see docs/deployment.md.
labels:
  - pairs: { app.kubernetes.io/name: heatbalance }
    includeSelectors: true

resources:
  - roles/gateway
  - roles/accounts
  - roles/datasets
  - roles/ingest
  - roles/calculator
  - roles/runs
  - roles/alerts
  - roles/sender
  - roles/dispatcher
  - archive.yaml
  - migration.yaml
  - network.yaml

configMapGenerator:
  - name: heatbalance
    literals:
      - HEATBALANCE_ARCHIVE_DIR=/archive
      - HEATBALANCE_LOG_FORMAT=json
      - HEATBALANCE_METRICS_LISTEN=0.0.0.0:9090
      - HEATBALANCE_ACCOUNTS_URL=http://heatbalance-accounts:8080
      - HEATBALANCE_DATASETS_URL=http://heatbalance-datasets:8080
      - HEATBALANCE_INGEST_URL=http://heatbalance-ingest:8080
      - HEATBALANCE_CALCULATOR_URL=http://heatbalance-calculator:8080
      - HEATBALANCE_RUNS_URL=http://heatbalance-runs:8080
      - HEATBALANCE_ALERTS_URL=http://heatbalance-alerts:8080
      - HEATBALANCE_SENDER_URL=http://heatbalance-sender:8080
      - HEATBALANCE_DISPATCHER_URL=http://heatbalance-dispatcher:8080
